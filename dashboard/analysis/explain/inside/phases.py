"""Which phase of the compile a change of time is in. Build units have their traces to tell more."""

import numpy as np

from dashboard.analysis.explain.inside.bypasses import bypass_more
from dashboard.analysis.explain.inside.suspects import Insight, Suspects
from dashboard.analysis.explain.wording import MOST_NAMED
from dashboard.analysis.model.history import Matrix
from dashboard.analysis.stats import robust
from dashboard.analysis.stats.amounts import FEW_RUNS
from dashboard.analysis.stats.robust import Mask
from dashboard.units import duration
from ingest.schema.metrics import METRICS, PHASES

TOLD_SHARE = 0.75  # phases are named until they hold this much of the change

_ADVICE = {
    "dynamo_seconds": (
        "Dynamo has more Python to trace. Look for a longer loop, more layers or more guards; compiling a repeated"
        " block on its own traces it once."
    ),
    "aot_autograd_seconds": (
        "Look for more operations, new mutations or views of inputs, tensor subclasses or sizes that became dynamic."
    ),
    "inductor_seconds": (
        "Look for a larger graph, a new pass or a changed fusion option; TORCH_LOGS=post_grad_graphs shows what"
        " Inductor is given."
    ),
    "codegen_seconds": (
        "Look for more or larger kernels, or more autotuning; TORCH_LOGS=output_code shows what is generated."
    ),
    "backward_seconds": (
        "Look for inputs that now need a gradient, or for more recomputation; TORCH_LOGS=aot_graphs shows the"
        " backward graph."
    ),
    "tracing_seconds": (
        "Look for a Python loop that is unrolled, which lax.scan avoids, or for a function that is jitted anew at"
        " each call."
    ),
    "lowering_seconds": (
        "Look for a longer jaxpr, or for large arrays that are captured as constants instead of passed in."
    ),
    "xla_seconds": (
        "Look for a larger program, or for more shapes to compile it for; JAX_LOG_COMPILES=1 lists each compile."
    ),
}


def explain_phases(suspects: Suspects) -> Insight | None:
    history, columns = suspects.history, suspects.columns
    measured = {name: history.numbers[name][:, columns] for name in PHASES if name in history.numbers}
    if suspects.by_cache or not measured:
        return None
    known = np.logical_or.reduce([~np.isnan(seconds) for seconds in measured.values()])
    # What a bypass costs lands in the phases that a hit saves, and says nothing about them.
    lost_hits = bypass_more(suspects) & (history.number("cache_hits")[suspects.previous, columns] > 0)
    sides = _sides(suspects, known & ~history.failing()[:, columns] & ~history.of_kind("unit")[columns] & ~lost_hits)
    totals = {name: _typical(np.nan_to_num(seconds), sides) for name, seconds in measured.items()}
    totals = {name: pair for name, pair in totals.items() if any(pair)}
    change = sum(after - before for before, after in totals.values())
    was, now = _typical(history.cost()[:, columns], sides)
    if not change or not (now - was) / change > 0 or abs(change) < abs(now - was) / 2:
        return None  # the time went on something else than compiling
    named = _largest(totals, change)
    text = " ".join(_say(name, *totals[name]) for name in named)
    rows = [
        {"phase": name, "before": round(before, 3), "after": round(after, 3), "change": round(after - before, 3)}
        for name, (before, after) in totals.items()
    ]
    return Insight(text, _ADVICE.get(named[0], "") if suspects.by_code else "", {"phases": rows})


def _sides(suspects: Suspects, known: Mask) -> tuple[Mask, Mask]:
    """Each item's nearest points before and after the change, cold for cold and warm for warm, if it has both."""
    known = known if suspects.alike is None else known & suspects.alike
    rows = np.arange(len(known))[:, None]
    before, after = known & (rows <= suspects.previous), known & (rows >= suspects.first)
    both = before.any(axis=0) & after.any(axis=0)
    latest, first = before[::-1].cumsum(axis=0)[::-1] <= FEW_RUNS, after.cumsum(axis=0) <= FEW_RUNS
    return both & before & latest, both & after & first


def _typical(seconds: Matrix, sides: tuple[Mask, Mask]) -> tuple[float, float]:
    before, after = (float(np.nansum(robust.median(np.where(side, seconds, robust.NAN)))) for side in sides)
    return before, after


def _largest(totals: dict[str, tuple[float, float]], change: float) -> list[str]:
    shares = {name: (after - before) / change for name, (before, after) in totals.items()}
    ranked = sorted(shares, key=lambda name: -shares[name])[:MOST_NAMED]
    return [name for place, name in enumerate(ranked) if sum(map(shares.__getitem__, ranked[:place])) < TOLD_SHARE]


def _say(name: str, before: float, after: float) -> str:
    way = "more" if after > before else "less"
    return (
        f"{METRICS[name].title} takes {duration(abs(after - before))} {way} ({duration(before)} → {duration(after)})."
    )
