"""Why a job's run cannot be called unchanged: the reason, the measured times, and what would settle it."""

import numpy as np

from dashboard.analysis.explain.wording import name_items, quote
from dashboard.analysis.model.events import Event
from dashboard.analysis.pull.suspects import Inquiry
from dashboard.analysis.stats import robust
from dashboard.analysis.timings.whole_job import waited_seconds
from dashboard.units import counted, duration

UNJUDGED_SHARE = 0.25  # of the run's item time
CUT_SHORT_SHARE = 0.9  # a failed job with less of its usual time or items did not get to the end
RE_RUN = "A re-run would settle it."

_ENDINGS = {"timed_out": "timed out", "cancelled": "was cancelled", "failure": "failed"}


def unfinished(inquiry: Inquiry, usual: float) -> str:
    """A job that failed at its very end has been measured all the same."""
    history, head = inquiry.timings.history, inquiry.head
    latest = {job.shard: job for point in history.points[head:] for job in point.jobs}
    ended_well = {job.shard for point in history.points[head:] for job in point.jobs if job.ended_well}
    for job in (job for job in latest.values() if job.shard not in ended_well):
        missing = np.nansum(inquiry.totals.before[np.isnan(inquiry.totals.after)])
        complete = missing <= (1 - CUT_SHORT_SHARE) * np.nansum(inquiry.totals.before)
        on_time = not job.seconds or not usual or CUT_SHORT_SHARE <= job.seconds / usual <= 1 / CUT_SHORT_SHARE
        if job.conclusion != "failure" or not complete or not on_time:
            ending = _ENDINGS.get(job.conclusion, f"ended as {quote(job.conclusion)}")
            times = f" after {duration(job.seconds)}" if job.seconds else ""
            times += f", where it usually takes {duration(usual)}" if usual else ""
            return f"It {ending}{times}. A run that finishes would settle it."
    return ""


def unjudged(inquiry: Inquiry) -> str:
    totals = inquiry.totals
    wholly_cold = bool(inquiry.timings.warmth.cold_jobs[-1].any())
    columns = np.flatnonzero(np.isnan(totals.alike) & (totals.cache != 0 if wholly_cold else totals.cache > 0))
    if not len(columns):
        return ""
    columns = np.setdiff1d(columns, inquiry.told)
    took, usual = float(totals.after[columns].sum()), float(totals.before[columns].sum())
    slight = not wholly_cold and took - usual < inquiry.timings.thresholds.min_seconds
    if took <= UNJUDGED_SHARE * np.nansum(totals.after) or slight:
        return ""
    names = name_items(inquiry.timings.history, columns[np.argsort(-totals.after[columns])])
    return (
        f"{names} had less help from the cache, and took {duration(took)} instead of {duration(usual)}. The base has no"
        " like run to go by, so a slower compile could hide in that. A cold run of both would settle it."
    )


def first_sentence(event: Event) -> str:
    return event.summary.partition(". ")[0].rstrip(".") + "."


def less_cached(event: Event) -> str:
    return f"{first_sentence(event)} A slower compile could hide in that. Each unit's time would settle it."


def all_over(inquiry: Inquiry, factor: float) -> str:
    watched = inquiry.watched[-1]
    times = f"{duration(float(watched.took.sum()))} instead of {duration(float(watched.usual.sum()))}, summed"
    state = " cold" if watched.cold else ""
    return (
        f"Everything took {factor - 1:.0%} more time than in the base's{state} runs ({times}). A slow runner does that,"
        f" and so does a change that affects everything. Another{state} run would settle it."
    )


def spike(inquiry: Inquiry) -> str:
    """For a job that took notably longer, with nothing to blame."""
    job, history = inquiry.job, inquiry.timings.history
    if not job.rise > 0:
        return ""
    position = int(np.argmax(job.sizes[1:])) + 1 if len(job.steps) else 0
    position = position if job.sizes[position] >= job.sizes[0] / 2 else 0
    subject = f"The step {quote(history.names[job.steps[position - 1]])}" if position else "It"
    if not position and history.points[-1].jobs[1:]:
        subject = "Its shards together"
    past = np.concatenate([job.record.sizes[:, position], job.peer_sizes[:, position]])
    as_far = int((past >= job.sizes[position] / 2).sum())
    record = (
        f"It has jumped like that in {as_far} of {counted(int(robust.count(past)), 'earlier run')}."
        if as_far
        else "One run cannot tell that from a slow runner or network."
    )
    return (
        f"{subject} took {duration(job.took[position])} instead of {duration(job.usual[position])}. {record} {RE_RUN}"
    )


def wall_times(inquiry: Inquiry) -> tuple[float | None, float | None]:
    """What people usually wait for, and what they waited for this time: of the slowest shard, as measured."""
    history, head, job = inquiry.timings.history, inquiry.head, inquiry.job
    latest = {facts.shard: facts.seconds for point in history.points[head:] for facts in point.jobs}
    after = max(filter(None, latest.values()), default=None)
    ended_well = ~history.ended_badly[:head].any(axis=1)
    cold = inquiry.timings.warmth.cold_jobs[:head].any(axis=1)
    waited = np.where(ended_well & (cold == (2 * cold.sum() > head)), waited_seconds(history)[:head], np.nan)
    before = float(robust.median(robust.latest(waited[:, None], 2 * inquiry.timings.thresholds.min_runs + 1))[0])
    if np.isnan(before):
        return None, after
    if len(latest) == 1 and not inquiry.timings.warmth.cold_jobs[head:].any() and job.usual[0] > 0 and after:
        before = float(job.usual[0])
    return before, after
