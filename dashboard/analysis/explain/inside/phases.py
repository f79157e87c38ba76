"""Which phase of the compile a change of time is in. Build units have their traces to tell more."""

import numpy as np

from dashboard.analysis.explain.inside.bypasses import bypass_more
from dashboard.analysis.explain.inside.inspection import Inspection
from dashboard.analysis.model.history import Matrix
from dashboard.analysis.stats import robust
from dashboard.analysis.stats.amounts import FEW_RUNS
from dashboard.analysis.stats.robust import Mask
from ingest.schema.metrics import PHASES
from ingest.schema.results import Json

TOLD_SHARE = 0.75  # phases are named until they hold this much of the change
MAIN_PHASES = 3


def explain_phases(inspection: Inspection) -> Json:
    history, columns = inspection.history, inspection.columns
    measured = {name: history.numbers[name][:, columns] for name in PHASES if name in history.numbers}
    if inspection.by_cache or not measured:
        return {}
    known = np.logical_or.reduce([~np.isnan(seconds) for seconds in measured.values()])
    # What a bypass costs lands in the phases that a hit saves, and says nothing about them.
    lost_hits = bypass_more(inspection) & (history.number("cache_hits")[inspection.previous, columns] > 0)
    sides = _sides(inspection, known & ~history.failing()[:, columns] & ~history.of_kind("unit")[columns] & ~lost_hits)
    totals = {name: _typical(np.nan_to_num(seconds), sides) for name, seconds in measured.items()}
    totals = {name: pair for name, pair in totals.items() if any(pair)}
    change = sum(after - before for before, after in totals.values())
    was, now = _typical(history.cost()[:, columns], sides)
    if not change or not (now - was) / change > 0 or abs(change) < abs(now - was) / 2:
        return {}  # the time went on something else than compiling
    rows = [
        {"phase": name, "before": round(before, 3), "after": round(after, 3), "change": round(after - before, 3)}
        for name, (before, after) in totals.items()
    ]
    return {"phases": rows, "main_phases": _largest(totals, change)}


def _sides(inspection: Inspection, known: Mask) -> tuple[Mask, Mask]:
    """Each item's nearest points before and after the change, cold for cold and warm for warm, if it has both."""
    known = known if inspection.alike is None else known & inspection.alike
    rows = np.arange(len(known))[:, None]
    before, after = known & (rows <= inspection.previous), known & (rows >= inspection.first)
    both = before.any(axis=0) & after.any(axis=0)
    latest, first = before[::-1].cumsum(axis=0)[::-1] <= FEW_RUNS, after.cumsum(axis=0) <= FEW_RUNS
    return both & before & latest, both & after & first


def _typical(seconds: Matrix, sides: tuple[Mask, Mask]) -> tuple[float, float]:
    before, after = (float(np.nansum(robust.median(np.where(side, seconds, robust.NAN)))) for side in sides)
    return before, after


def _largest(totals: dict[str, tuple[float, float]], change: float) -> list[str]:
    shares = {name: (after - before) / change for name, (before, after) in totals.items()}
    ranked = sorted(shares, key=lambda name: -shares[name])[:MAIN_PHASES]
    return [name for place, name in enumerate(ranked) if sum(map(shares.__getitem__, ranked[:place])) < TOLD_SHARE]
