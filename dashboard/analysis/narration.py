"""A change and its cause as an event: what changed, since when, why, what it costs and what to do."""

from collections.abc import Sequence

import numpy as np

from dashboard.analysis.attribution import item_change, job_of, name_items, quote
from dashboard.analysis.causes import Diagnosis
from dashboard.analysis.changes import Change
from dashboard.analysis.events import Event
from dashboard.analysis.surroundings import MATRIX_VALUE, RUNNER_LABEL, Difference
from dashboard.analysis.timings import Timings
from dashboard.units import duration, percent_change
from ingest.results import Json

NAMED_DIFFERENCES = 3


def narrate(timings: Timings, change: Change, diagnosis: Diagnosis, when: str | None = None) -> Event:
    """`when` stands in for the commit range, as in "in this pull request"."""
    history = timings.history
    change = change.take(np.argsort(-np.abs(change.after - change.before), kind="stable"))
    before, after, lost = float(change.before.sum()), float(change.after.sum()), change.seconds_lost
    rows = zip(
        change.columns.tolist(), change.before.tolist(), change.after.tolist(), change.cold.tolist(), strict=True
    )
    items = [item_change(history, column, was, now, "cold" if cold else "") for column, was, now, cold in rows]
    what = f"{_measure(timings, change)} {size_of_change(before, after)} in {name_items(history, change.columns)}"
    when = _commits(timings, change, diagnosis) if when is None else when
    summary = f"{what}{f' {when}' if when else ''}{_why(change, diagnosis)}. {_cost(timings, change)}"
    kind, job = "regression" if lost > 0 else "improvement", job_of(history, change.first, change.columns[0])
    advice = _advice(timings, change, diagnosis) if lost > 0 else ""
    evidence = _evidence(timings, change, diagnosis)
    return Event(kind, diagnosis.cause, job, change.first, None, summary, advice, items, before, after, lost, evidence)


def size_of_change(before: float, after: float) -> str:
    """`rose 35% (52.1 s → 70.3 s)`."""
    percent = percent_change(before, after).lstrip("+−")
    return f"{'rose' if after > before else 'fell'} {percent} ({duration(before)} → {duration(after)})"


def name_differences(moved: Sequence[Difference]) -> str:
    subjects = {MATRIX_VALUE: "a matrix value", RUNNER_LABEL: "the runner label", "cpu": "the CPU"}
    named = [
        f"{subjects.get(d.key) or quote(d.key)} went from {quote(d.old)} to {quote(d.new)}"
        for d in moved[:NAMED_DIFFERENCES]
    ]
    more = f" (and {len(moved) - len(named)} more)" if len(moved) > len(named) else ""
    return " and ".join(named) + more


def _measure(timings: Timings, change: Change) -> str:
    compiles = timings.compiles[change.columns].all() or timings.history.of_kind("unit")[change.columns].all()
    measure = "compile time" if compiles else "time"
    if change.stopped_hitting or not timings.cold[:, change.columns].any() or len(set(change.cold.tolist())) > 1:
        return measure.capitalize()
    return f"{'Cold' if change.cold[0] else 'Warm'} {measure}"


def _commits(timings: Timings, change: Change, diagnosis: Diagnosis) -> str:
    old, new = (timings.history.points[point].sha[:7] for point in (change.previous, change.first))
    return f"with the commit unchanged at {new}" if diagnosis.same_commit else f"between {old} and {new}"


def _why(change: Change, diagnosis: Diagnosis) -> str:
    moved = name_differences(diagnosis.differences)
    if diagnosis.cause in ("environment", "runner"):
        return f", when {moved}"
    if diagnosis.hit_rates:
        return ", as the compiler cache's hit rate went from {:.0%} to {:.0%}".format(*diagnosis.hit_rates)
    if diagnosis.cause == "cache":
        return f", as the cache stopped serving {'them' if len(change.columns) > 1 else 'it'}"
    if diagnosis.cause is None:
        return "; no recorded version, cache or runner changed with it, so the cause is unknown"
    return f"; at the same time {moved}, but the other items did not move" if moved else ""


def _cost(timings: Timings, change: Change) -> str:
    sometimes = change.cold.all() and timings.cold[change.first :, change.columns].mean() < 0.5
    verb, each = "costs" if change.seconds_lost > 0 else "saves", "an uncached run" if sometimes else "a run"
    return f"That {verb} {duration(abs(change.seconds_lost))} {each}."


def _advice(timings: Timings, change: Change, diagnosis: Diagnosis) -> str:
    old, new = timings.history.points[change.previous], timings.history.points[change.first]
    if diagnosis.cause == "cache":
        return "Look for something that differs in every run, such as a path, a date or a flag, in what is compiled."
    if diagnosis.cause == "runner":
        return "Go back to the earlier kind of runner, or accept this as the price of the new one."
    if diagnosis.cause == "environment":
        back = quote(diagnosis.differences[0].old)
        return (
            f"Run this commit with {back} to confirm it. Then stay on that and report it upstream, or accept the cost."
        )
    if diagnosis.cause is None:
        return (
            f"Re-run {old.sha[:7]}: if that is slow now too, look at the runners and at unpinned dependencies."
            " If not, look for a change that touches everything, such as a compiler flag or a fixture."
        )
    if new.pull and new.pull != old.pull:
        return "Check what this pull request changes for the items named. A re-run adds evidence."
    return f"Read `git log {old.sha[:7]}..{new.sha[:7]}` for what touches the items named, or accept it as intended."


def _evidence(timings: Timings, change: Change, diagnosis: Diagnosis) -> Json:
    points = timings.history.points
    evidence: Json = {"before_sha": points[change.previous].sha, "after_sha": points[change.first].sha}
    evidence["environment"] = {moved.key: [moved.old, moved.new] for moved in diagnosis.differences}
    if diagnosis.hit_rates:
        evidence["hit_rate"] = list(diagnosis.hit_rates)
    return evidence | {"stopped_hitting": True} if change.stopped_hitting else evidence
