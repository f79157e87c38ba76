"""Which header, templates or backend time made C and C++ units slower or faster, from their time traces."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field

from dashboard.analysis.explain.inside.suspects import Insight, Suspects
from dashboard.analysis.explain.wording import MOST_TOLD, quote
from dashboard.analysis.model.compiles.growth import TracePair
from dashboard.analysis.model.compiles.pairs import TRACED, pair_up
from dashboard.units import counted, delta
from ingest.schema.names import source_of
from ingest.schema.outlines import Entry
from ingest.schema.results import Json

TOLD_SHARE = 0.15  # of what the traced units lost or gained
KEPT_ROWS = 5


@dataclass
class _Culprit:
    header: str  # empty where the units' own sources include it
    added: str  # empty where the header's own text grew
    seconds: float = 0
    units: set[str] = field(default_factory=set)
    costliest: Entry | None = None
    others: list[str] = field(default_factory=list)  # that the same header gained

    def chain(self) -> list[str]:
        """From what was added, down through the costliest of each header's includes while that is much of it."""
        chain, entry = [], self.costliest
        while entry:
            chain.append(entry.name)
            below = max(entry.children, key=lambda child: child.seconds, default=None)
            entry = below if below and below.seconds >= TOLD_SHARE * entry.seconds else None
        return chain


def explain_traces(suspects: Suspects) -> Insight | None:
    pairs, sign = _trace_pairs(suspects)
    if not pairs:
        return None
    least = TOLD_SHARE * sum(pair.new.whole_seconds - pair.old.whole_seconds for pair in pairs.values())
    culprits = [culprit for culprit in _culprits(pairs) if culprit.seconds >= least / 3][:KEPT_ROWS]
    # A new include may cost far more in templates and the backend than in its own span.
    named = [culprit for culprit in culprits[:MOST_TOLD] if culprit.added or culprit.seconds >= least]
    templates = [(name, seconds) for name, seconds in _templates(pairs.values()) if seconds >= least / 100]
    parts = {
        part: sum(pair.more(f"{part}_seconds") for pair in pairs.values()) for part in ("header", "template", "backend")
    }
    unseen = any(not pair.new.includes.root.children and pair.new.includes.unlisted_seconds for pair in pairs.values())
    sentences = [_say_header(culprit, sign, at_least=unseen) for culprit in named]
    # Beside a header, even a little is worth telling: it belongs to that header's cost.
    besides = _besides(parts, templates, sign, least / 10 if named else least)
    if besides:
        sentences.append(f"{'With it came' if named else 'The traces show'} {' and '.join(besides)}.")
    if not sentences or least <= 0:
        return None
    evidence: Json = {
        "headers": [_header_evidence(culprit, sign) for culprit in culprits],
        "templates": [{"name": name, "seconds": round(sign * seconds, 3)} for name, seconds in templates],
        "unit_parts": [{"part": f"{part}_seconds", "seconds": round(sign * more, 3)} for part, more in parts.items()],
    }
    return Insight(" ".join(sentences), _advice(named, templates, parts) if suspects.by_code else "", evidence)


def _trace_pairs(suspects: Suspects) -> tuple[dict[str, TracePair], int]:
    """By unit, the quicker side first; and -1 if that is the later one."""
    history = suspects.history
    found = pair_up(history, TRACED, suspects.previous, suspects.first, suspects.columns)
    pairs = {history.names[cells[0]]: TracePair.of(history, *cells) for cells in found.cells() if not suspects.by_cache}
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


def _subject(culprit: _Culprit) -> str:
    if culprit.header or len(culprit.units) == 1:
        return quote(culprit.header or source_of(min(culprit.units)))
    return f"Each of {len(culprit.units):,} sources"


def _say_header(culprit: _Culprit, sign: int, *, at_least: bool) -> str:
    if culprit.added:
        what = f"{'now' if sign > 0 else 'no longer'} includes {' → '.join(map(quote, culprit.chain()))}"
        if others := culprit.others:
            what += f" and {quote(others[0]) if len(others) == 1 else f'{len(others)} more headers'}"
    else:
        what = f"itself takes {'longer' if sign > 0 else 'less time'} to parse"
    where = f" in {'at least ' * at_least}{counted(len(culprit.units), 'unit')}" if culprit.header else ""
    return f"{_subject(culprit)} {what}: {delta(sign * culprit.seconds)}{where}."


def _besides(parts: dict[str, float], templates: list[tuple[str, float]], sign: int, least: float) -> list[str]:
    said = []
    if parts["template"] >= least:
        most = f" ({delta(sign * templates[0][1])} in {quote(templates[0][0])})" if templates else ""
        said.append(f"{delta(sign * parts['template'])} of template instantiation{most}")
    if parts["backend"] >= least:
        said.append(f"{delta(sign * parts['backend'])} in the backend")
    return said


def _header_evidence(culprit: _Culprit, sign: int) -> Json:
    return {
        "name": culprit.header or _subject(culprit),
        "chain": culprit.chain(),
        "also": culprit.others,
        "seconds": round(sign * culprit.seconds, 3),
        "units": len(culprit.units),
    }


def _advice(named: list[_Culprit], templates: list[tuple[str, float]], parts: dict[str, float]) -> str:
    if named and not named[0].added:
        return f"Move the new definitions in {quote(named[0].header)} to a source file, or to a header that fewer use."
    if named and named[0].header:
        added, header = quote(named[0].added), quote(named[0].header)
        return f"Include {added} only in the sources that need it, not in {header}, or precompile it."
    if named:
        return f"Do without {quote(named[0].added)} there, or keep its use to one source that seldom changes."
    if templates and parts["template"] >= parts["backend"]:
        return f"Instantiate {quote(templates[0][0])} with fewer types, or once, with `extern template`."
    return "The optimiser has more to do. Look for a changed flag, or for large inlined or generated functions."
