"""Why a job's run cannot be called unchanged: the reason, and the measured times."""

import numpy as np

from dashboard.analysis.model.events import Remark
from dashboard.analysis.model.items import subject_of
from dashboard.analysis.pull.candidates import Inquiry
from dashboard.analysis.stats import robust
from dashboard.analysis.timings.whole_job import waited_seconds
from ingest.schema.results import Json

UNJUDGED_SHARE, GUESSED_SHARE = 0.25, 0.02  # of the run's item time
CUT_SHORT_SHARE = 0.9  # a failed job with less of its usual time or items did not get to the end


def unfinished(inquiry: Inquiry, usual: float) -> Remark | None:
    """A job that failed at its very end has been measured all the same."""
    history, head = inquiry.timings.history, inquiry.head
    latest = {job.shard: job for point in history.points[head:] for job in point.jobs}
    ended_well = {job.shard for point in history.points[head:] for job in point.jobs if job.ended_well}
    for job in (job for job in latest.values() if job.shard not in ended_well):
        complete = inquiry.totals.removed <= (1 - CUT_SHORT_SHARE) * inquiry.totals.sums[0]
        on_time = not job.seconds or not usual or CUT_SHORT_SHARE <= job.seconds / usual <= 1 / CUT_SHORT_SHARE
        if job.conclusion != "failure" or not complete or not on_time:
            return Remark(
                "unfinished", {"conclusion": job.conclusion, "took": job.seconds, "usual": usual * (len(latest) == 1)}
            )
    return None


def unjudged(inquiry: Inquiry) -> Remark | None:
    """Items that had less help from the cache, with nothing on record to hold them against."""
    totals, timings = inquiry.totals, inquiry.timings
    if not totals.cache.any():
        return None
    wholly_cold = bool(timings.cold_points[-1])
    unknown = ~inquiry.work.settled & ~inquiry.told
    guessed = unknown & timings.warmth.guessed[-1] & (totals.cache > 0)
    unmatched = unknown & np.isnan(totals.alike) & (totals.cache != 0 if wholly_cold else totals.cache > 0)
    for kind, which, share in (("no cold run", unmatched, UNJUDGED_SHARE), ("may be rebuilt", guessed, GUESSED_SHARE)):
        columns = np.flatnonzero(which)
        took, usual = float(totals.after[columns].sum()), float(totals.before[columns].sum())
        slight = not wholly_cold and took - usual < timings.thresholds.min_seconds
        if took > share * totals.sums[1] and not slight:
            subject = subject_of(timings.history, columns[np.argsort(-totals.after[columns])])
            partly = not wholly_cold and bool(timings.cold[: inquiry.head, columns].any())
            facts = {
                "subject": subject,
                "took": took,
                "usual": usual,
                "base_sha": timings.history.points[inquiry.head - 1].sha,
            }
            return Remark("partly cached" if partly and kind == "no cold run" else kind, facts)
    return None


def all_over(inquiry: Inquiry, factor: float) -> Remark:
    watched = inquiry.watched[-1]
    times = {"took": float(watched.took.sum()), "usual": float(watched.usual.sum())}
    return Remark("all over", {"more": factor - 1, "cold": " cold" * watched.cold, **times})


def spike(inquiry: Inquiry) -> Remark | None:
    """For a job that took notably longer, with nothing to blame."""
    job, history = inquiry.job, inquiry.timings.history
    if not job.rise > 0:
        return None
    position = int(np.argmax(job.sizes[1:])) + 1 if len(job.steps) else 0
    position = position if job.sizes[position] >= job.sizes[0] / 2 else 0
    past = np.concatenate([job.record.sizes[:, position], job.peer_sizes[:, position]])
    facts: Json = {
        "took": float(job.took[position]),
        "usual": float(job.usual[position]),
        "sharded": len(history.points[-1].jobs) > 1,
    }
    facts |= {"as_far": int((past >= job.sizes[position] / 2).sum()), "runs": int(robust.count(past))}
    return Remark("spike", facts | {"step": history.names[job.steps[position - 1]] if position else ""})


def wall_times(inquiry: Inquiry) -> tuple[float | None, float | None]:
    """What people usually wait for, and what they waited for this time: of the slowest shard, as measured."""
    timings, head, usual = inquiry.timings, inquiry.head, float(inquiry.job.usual[0])
    history, cold = timings.history, timings.cold_points
    latest = {facts.shard: facts.seconds for point in history.points[head:] for facts in point.jobs}
    after = max(filter(None, latest.values()), default=None)
    usual_runs = ~history.ended_badly[:head].any(axis=1) & (cold[:head] == (2 * np.count_nonzero(cold[:head]) > head))
    waited = waited_seconds(history)[:head][usual_runs]
    if not len(waited := waited[waited > 0]):
        return None, after
    if len(latest) == 1 and not cold[head:].any() and usual > 0 and after:
        return usual, after
    return float(robust.median(waited[-2 * timings.thresholds.min_runs - 1 :])), after
