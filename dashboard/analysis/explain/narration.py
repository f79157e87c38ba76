"""A change and its cause as an event: what changed, since when, why, what it costs and what to do."""

import numpy as np

from dashboard.analysis.explain.causes import Diagnosis
from dashboard.analysis.explain.inside import look_inside
from dashboard.analysis.explain.inside.suspects import Suspects
from dashboard.analysis.explain.wording import (
    evidence_of,
    job_of,
    name_items,
    name_job_time,
    quote,
    say_changes,
    say_files,
)
from dashboard.analysis.model.environment import IMAGE_VERSION, MATRIX_VALUE, Difference
from dashboard.analysis.model.events import Event
from dashboard.analysis.model.items import item_change
from dashboard.analysis.timings.changes import TimeChange
from dashboard.analysis.timings.fit import Timings
from dashboard.units import duration, percent_change
from ingest.schema.kinds import Level


def narrate(
    timings: Timings, change: TimeChange, diagnosis: Diagnosis, when: str | None = None, cost: float | None = None
) -> Event:
    """`when` stands in for the commit range, as in "on the base branch". With a `cost`, the change's times are as
    measured in one run; without, they are levels over many."""
    history = timings.history
    before, after = float(change.before.sum()), float(change.after.sum())
    lost = change.seconds_lost if cost is None else cost
    if len(change.columns):
        change = change.take(np.argsort(-np.abs(change.after - change.before), kind="stable"))
        what = f"{_measure(timings, change)} {size_of_change(before, after)} in {name_items(history, change.columns)}"
        job = job_of(history, change.first, change.columns[0])
    else:
        what, job = (
            f"{name_job_time(history.points[change.first])} {size_of_change(before, after)}",
            history.points[change.first].jobs[0].name,
        )
    rows = zip(
        change.columns.tolist(), change.before.tolist(), change.after.tolist(), change.cold.tolist(), strict=False
    )
    items = [item_change(history, column, was, now, "cold" if cold else "") for column, was, now, cold in rows]
    when = _commits(timings, change, diagnosis) if when is None else when
    summary = f"{what}{f' {when}' if when else ''}{_why(change, diagnosis)}. {_cost(timings, change, lost)}"
    if cost is None and timings.has_common_factor and history.at_level(Level.FINE)[change.columns].any():
        summary += " Times are adjusted to a typical runner."
    kind = "regression" if lost > 0 else "improvement"
    advice = _advice(timings, change, diagnosis) if lost > 0 else ""
    evidence = evidence_of(history, change.previous, change.first, diagnosis)
    evidence |= {"stopped_hitting": True} if change.stopped_hitting else {}
    if len(change.columns) and (inside := look_inside(_suspects(timings, change, diagnosis))).text:
        summary, evidence["inside"] = f"{summary} {inside.text}", inside.evidence
        advice = advice and (inside.advice or advice)
    return Event(kind, diagnosis.cause, job, change.first, None, summary, advice, items, before, after, lost, evidence)


def _suspects(timings: Timings, change: TimeChange, diagnosis: Diagnosis) -> Suspects:
    by_cache, by_code = diagnosis.cause == "cache", diagnosis.cause in ("code", None) and not diagnosis.same_commit
    alike = timings.cold[:, change.columns] == change.cold
    return Suspects(timings.history, change.previous, change.first, change.columns, by_cache, by_code, alike)


def size_of_change(before: float, after: float) -> str:
    """`rose 35% (52.1 s → 70.3 s)`."""
    percent = percent_change(before, after).lstrip("+−")
    return f"{'rose' if after > before else 'fell'} {percent} ({duration(before)} → {duration(after)})"


def _measure(timings: Timings, change: TimeChange) -> str:
    compiles = timings.compiles[change.columns].all() or timings.history.of_kind("unit")[change.columns].all()
    measure = "compile time" if compiles else "time"
    if change.stopped_hitting or not timings.cold[:, change.columns].any() or len(set(change.cold.tolist())) > 1:
        return measure.capitalize()
    return f"{'Cold' if change.cold[0] else 'Warm'} {measure}"


def _commits(timings: Timings, change: TimeChange, diagnosis: Diagnosis) -> str:
    old, new = (timings.history.points[point].sha[:7] for point in (change.previous, change.first))
    return f"with the commit unchanged at {new}" if diagnosis.same_commit else f"between {old} and {new}"


def _why(change: TimeChange, diagnosis: Diagnosis) -> str:
    moved = say_changes(diagnosis.differences)
    if diagnosis.files:
        return f", with a change to {say_files(diagnosis.files)}"
    if diagnosis.cause in ("environment", "runner"):
        return f", when {moved}"
    if diagnosis.hit_rates:
        return ", as the compiler cache's hit rate went from {:.0%} to {:.0%}".format(*diagnosis.hit_rates)
    if diagnosis.cause == "cache":
        return f", as the cache stopped serving {_them(change)}"
    if diagnosis.same_work:
        return ". The compiler's memory and includes did not move, so it is not the code"
    if diagnosis.cause is None and diagnosis.only_documentation:
        return ". Only documentation changed, and no recorded version, so the cause is unknown"
    if diagnosis.cause is None and diagnosis.nothing_recorded:
        return ". No versions, caches or changed files were recorded, so the cause is unknown"
    if diagnosis.cause is None:
        return ". No recorded version, cache or runner changed with it, so the cause is unknown"
    return f". At the same time {moved}, but the rest of the job did not move" if moved else ""


def _cost(timings: Timings, change: TimeChange, lost: float) -> str:
    sometimes = change.cold.any() and change.cold.all() and timings.cold[:, change.columns].mean() < 0.5
    verb, each = "costs" if lost > 0 else "saves", "an uncached run" if sometimes else "a run"
    return f"The change {verb} {duration(abs(lost))} {each}."


def _advice(timings: Timings, change: TimeChange, diagnosis: Diagnosis) -> str:
    old, new = timings.history.points[change.previous], timings.history.points[change.first]
    on_pull, them = new.pull and new.pull != old.pull, _them(change)
    if diagnosis.cause == "cache":
        return "Look for something that differs in every run, such as a path, a date or a flag, in what is compiled."
    if diagnosis.cause == "runner":
        return "Go back to the earlier kind of runner, or accept this as the price of the new one."
    if diagnosis.cause == "environment" and diagnosis.files:
        return f"Look at what the change to {quote(diagnosis.files[0])} does to the job's tools and dependencies."
    if diagnosis.cause == "environment":
        return _advise_on_environment(diagnosis.differences[0])
    if diagnosis.cause is None and (diagnosis.same_commit or diagnosis.only_documentation or diagnosis.same_work):
        return "The code is the same, so look at the runners, and record the versions of unpinned dependencies."
    if not len(change.columns) and diagnosis.cause in (None, "code"):
        return (
            "No test, unit or step accounts for it. Look for less parallelism, such as a lost -j, or for new waiting."
        )
    if diagnosis.cause is None and diagnosis.nothing_recorded:
        return "Compare the step's log in a run before and a run after: see what it builds, downloads or waits for."
    if diagnosis.cause is None:
        return (
            f"Run {old.sha[:7]} again. If that is slow now too, look at the runners and at unpinned dependencies."
            " If not, look for a change that touches everything, such as a compiler flag or a fixture."
        )
    if on_pull:
        return f"Look at what this change does to {them}. If you suspect noise, run the job again."
    return f"Look through the commits {old.sha[:7]}..{new.sha[:7]} for what touches {them}, or accept it as intended."


def _advise_on_environment(moved: Difference) -> str:
    if moved.key == IMAGE_VERSION:
        return "Read the image's release notes for a new compiler or library, and try the earlier one to confirm it."
    earlier = quote(moved.old) if moved.key == MATRIX_VALUE else f"{quote(moved.key)} at {quote(moved.old)}"
    return f"Run this commit with {earlier} to confirm it. Then stay there and report it upstream, or accept the cost."


def _them(change: TimeChange) -> str:
    return "them" if len(change.columns) > 1 else "it"
