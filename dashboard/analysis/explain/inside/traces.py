"""Which header, templates or backend time made C and C++ units slower or faster, from their time traces."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field, replace

import numpy as np

from dashboard.analysis.explain.inside.inspection import Inspection
from dashboard.analysis.model.compiles.growth import TracePair
from dashboard.analysis.model.compiles.pairs import TRACED, pair_up
from ingest.schema.names import source_of
from ingest.schema.outlines import Entry
from ingest.schema.results import Json

TOLD_SHARE = 0.15  # of what the traced units lost or gained
KEPT_ROWS, MAIN_ROWS = 5, 2
_PARTS = ("header_seconds", "template_seconds", "backend_seconds")


@dataclass
class _Culprit:
    header: str  # empty where the units' own sources include it
    added: str  # empty where the header's own text grew
    seconds: float = 0
    units: set[str] = field(default_factory=set)
    costliest: Entry | None = None
    others: list[str] = field(default_factory=list)  # that the same header gained
    unseen_units: int = 0  # that have it too, and kept no outline

    def chain(self) -> list[str]:
        """From what was added, down through the costliest of each header's includes while that is much of it."""
        chain, entry = [], self.costliest
        while entry:
            chain.append(entry.name)
            below = max(entry.children, key=lambda child: child.seconds, default=None)
            entry = below if below and below.seconds >= TOLD_SHARE * entry.seconds else None
        return chain


def explain_traces(inspection: Inspection) -> Json:
    pairs, sign = _trace_pairs(inspection)
    if not pairs:
        return {}
    least = TOLD_SHARE * sum(pair.new.whole_seconds - pair.old.whole_seconds for pair in pairs.values())
    culprits = [_in_all_units(culprit, pairs, inspection, sign) for culprit in _culprits(pairs)]
    culprits = [culprit for culprit in culprits if culprit.seconds >= least / 3][:KEPT_ROWS]
    # A new include may cost far more in templates and the backend than in its own span.
    main = [culprit for culprit in culprits[:MAIN_ROWS] if culprit.added or culprit.seconds >= least]
    templates = [(name, seconds) for name, seconds in _templates(pairs.values()) if seconds >= least / 100]
    parts = {part: sum(pair.more(part) for pair in pairs.values()) for part in _PARTS}
    # Beside a header, even a little is worth telling: it belongs to that header's cost.
    main_parts = [part for part in _PARTS[1:] if parts[part] >= (least / 10 if main else least)]
    if not (main or main_parts) or least <= 0:
        return {}
    # Traces hold wall times. Where the event's own figures are smaller, as CPU times are, the parts must fit into them.
    traced = sum(pair.more("frontend_seconds") + pair.more("backend_seconds") for pair in pairs.values())
    share = 1 if inspection.lost is None or traced <= 0 else min(abs(float(inspection.lost.sum())) / traced, 1)
    scale = sign * share
    return {
        "headers": [_header_evidence(culprit, scale) | {"main": culprit in main} for culprit in culprits],
        "templates": [{"name": name, "seconds": round(scale * seconds, 3)} for name, seconds in templates],
        "unit_parts": [
            {"part": part, "seconds": round(scale * parts[part], 3), "main": part in main_parts} for part in parts
        ],
    }


def _trace_pairs(inspection: Inspection) -> tuple[dict[str, TracePair], int]:
    """By unit, the quicker side first; and -1 if that is the later one."""
    history = inspection.history
    found = pair_up(~np.isnan(history.number(TRACED)), inspection.previous, inspection.first, inspection.columns)
    pairs = {
        history.names[cells[0]]: TracePair.of(history, *cells) for cells in found.cells() if not inspection.by_cache
    }
    if sum(pair.new.whole_seconds - pair.old.whole_seconds for pair in pairs.values()) >= 0:
        return pairs, 1
    return {name: pair.reversed() for name, pair in pairs.items()}, -1


def _templates(pairs: Iterable[TracePair]) -> list[tuple[str, float]]:
    """Those that grew the most."""
    totals: dict[str, float] = defaultdict(float)
    for pair in pairs:
        for name, seconds in pair.grown_templates().items():
            totals[name] += seconds
    return sorted(totals.items(), key=lambda total: -total[1])[:KEPT_ROWS]


def _culprits(pairs: dict[str, TracePair]) -> list[_Culprit]:
    """Costliest first."""
    found: dict[tuple[str, str], _Culprit] = {}
    for unit, pair in pairs.items():
        for header, seconds, added in pair.grown_headers():
            key = header, added.name if added else ""
            culprit = found.setdefault(key, _Culprit(*key))
            culprit.seconds += seconds
            culprit.units.add(unit)
            if added and (not culprit.costliest or added.seconds > culprit.costliest.seconds):
                culprit.costliest = added
    return sorted(_by_includer(found.values()), key=lambda culprit: (-culprit.seconds, culprit.header, culprit.added))


def _in_all_units(culprit: _Culprit, pairs: dict[str, TracePair], inspection: Inspection, sign: int) -> _Culprit:
    """A large build keeps only some units' outlines. Its count of each costly header's units has them all."""
    history, outlined = inspection.history, sum(pair.outlined for pair in pairs.values())
    if outlined == len(pairs) or len(culprit.units) == 1:
        return culprit
    named = [column for column in np.flatnonzero(history.of_kind("header")) if history.names[column] == culprit.added]
    before, after = np.nansum(history.number("units")[[inspection.previous, inspection.first]][:, named], axis=1)
    units = max(int(sign * (after - before)), 0) or round(len(culprit.units) * len(pairs) / outlined)
    unseen = max(units - len(culprit.units), 0)
    return replace(culprit, seconds=culprit.seconds * (1 + unseen / len(culprit.units)), unseen_units=unseen)


def _by_includer(culprits: Iterable[_Culprit]) -> list[_Culprit]:
    """What one header gained is one change, told by its costliest new include."""
    groups: dict[object, list[_Culprit]] = defaultdict(list)
    for culprit in culprits:
        groups[culprit.header or frozenset(culprit.units), bool(culprit.added)].append(culprit)
    joined = []
    for group in groups.values():
        first, *others = sorted(group, key=lambda culprit: -culprit.seconds)
        first.others = [other.added for other in others if other.seconds >= TOLD_SHARE / 3 * first.seconds]
        first.seconds += sum(other.seconds for other in others)
        first.units = first.units.union(*(other.units for other in others))
        joined.append(first)
    return joined


def _header_evidence(culprit: _Culprit, scale: float) -> Json:
    return {
        "name": culprit.header or (source_of(min(culprit.units)) if len(culprit.units) == 1 else ""),
        "in_header": bool(culprit.header),
        "chain": culprit.chain(),
        "also": culprit.others,
        "seconds": round(scale * culprit.seconds, 3),
        "units": len(culprit.units) + culprit.unseen_units,
        "added": scale > 0,
    }
