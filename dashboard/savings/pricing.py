"""What a saving is worth a week, in waiting for green and in runner time."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from math import ceil
from statistics import fmean

from dashboard.facts.jobs import JobTotals, grouped
from dashboard.facts.period import Cut, Period, weekly_share
from dashboard.models import Saving
from dashboard.savings.leads import PeriodLead
from dashboard.savings.runners import is_rounded
from dashboard.savings.sums import Sum
from dashboard.savings.table import KINDS
from dashboard.savings.waiting import queue_losses, shortened, waits_for_runners, waits_saved
from dashboard.units import counted, duration

PRICED_FIELDS = ("waiting_seconds", "weekly_waiting_seconds", "weekly_by_runner", "weekly")
MISSED_RUNS = 5


def price_in_job(saving: Saving, period: Period) -> None:
    """The commits since the waste began stand for all that run the job."""
    own = [job for job in period.jobs if job.stream == saving.stream_id and job.conclusion != "cancelled"]
    shards = saving.facts.get("shards", 1)
    # More shards would only lengthen the queue that such a job is in.
    if _was_removed(own, period) or (shards > 1 and waits_for_runners(queue_losses(period, own))):
        _record(saving, None, None, {})
        return
    each = Sum.stored(saving.sums["run"])
    runner = Sum.stored(saving.sums["runner"]) if "runner" in saving.sums else each.restated("a run")
    since, rate = saving.since.timestamp() if saving.since else 0, period.runs_per_week.get(own[0].stream, 0)
    runs = _attempts(own)
    wasteful = [run for run in runs if run[-1].start >= since] or runs

    # A job that has moved to another runner is paid for there.
    labels = Counter(job.runner for job in runs[-1])
    minutes = {
        label: [
            _minutes_saved(label, wasteful, case, shards) * rate * count / labels.total() for case in _cases(runner)
        ]
        for label, count in labels.items()
    }
    words = "runs a week" + ", re-runs included" * any(job.attempt > 1 for job in own)
    _record(saving, _waiting_for_job(period, own[0].stream, each, since), runner.times(rate, words), minutes)
    saving.weekly_by_runner = {label: runner.value * rate * count / labels.total() for label, count in labels.items()}


def price_in_period(saving: Saving, lead: PeriodLead, period: Period) -> None:
    commits = period.awaited if lead.saves_waiting else []
    waiting = _waiting(period, commits, [lead.cuts], len(commits) * period.weekly, "green commit")
    cut = ((job, lead.cuts[job.id].length) for job in period.jobs if job.id in lead.cuts)
    seconds: dict[str, float] = {}
    minutes: dict[str, list[float]] = {}
    for job, saved in (pair for pair in cut if pair[1]):
        seconds[job.runner] = seconds.get(job.runner, 0) + saved * period.weekly
        billed = _minutes(job.runner, [job.length]) - _minutes(job.runner, [job.length - saved])
        minutes.setdefault(job.runner, [0])[0] += billed * period.weekly
    each = KINDS[saving.kind].each
    runner = lead.sum.restated(f"a {each}").times(lead.count * period.weekly, f"{each}s a week")
    _record(saving, waiting, runner if seconds else None, minutes)
    saving.weekly_by_runner = seconds


def _record(saving: Saving, waiting: Sum | None, runner: Sum | None, minutes: dict[str, list[float]]) -> None:
    saving.waiting_seconds, saving.weekly_waiting_seconds = (
        (waiting.terms[0].value, waiting.value) if waiting else (0, 0)
    )
    sums = {
        name: total.to_json() for name, total in (("waiting", waiting), ("runner", runner)) if total and total.value
    }
    saving.weekly, saving.weekly_by_runner = {"sums": sums, "minutes": minutes if "runner" in sums else {}}, {}


def _cases(total: Sum) -> list[float]:
    """The estimate; then, if something is assumed, the least and the most."""
    return [total.value, *(max(end, 0) if total.value > 0 else end for end in total.span or ())]


def _attempts(jobs: Iterable[JobTotals]) -> list[list[JobTotals]]:
    return list(grouped(jobs, lambda job: (job.workflow_run, job.attempt)).values())


def _waiting_for_job(period: Period, stream: int, each: Sum, since: float) -> Sum | None:
    """Where the job never passes, people wait for its result all the same."""
    green = _running(period.awaited, stream)
    commits = green or _running(period.watched, stream)
    if not (replayed := [jobs for jobs in commits if jobs[-1].start >= since]):
        return None
    own = [job for jobs in replayed for job in jobs if job.stream == stream]
    wall = fmean(max(job.length for job in run) for run in _attempts(own)) or 1
    cuts = [shortened(own, min(seconds / wall, 1)) for seconds in _cases(each)]
    rate = len(commits) * weekly_share(_running(period.commits, stream))
    return _waiting(period, replayed, cuts, rate, "green commit" if green else "commit")


def _running(commits: list[list[JobTotals]], stream: int) -> list[list[JobTotals]]:
    return [jobs for jobs in commits if any(job.stream == stream for job in jobs)]


def _waiting(
    period: Period, commits: list[list[JobTotals]], cuts: Sequence[Mapping[int, Cut]], rate: float, noun: str
) -> Sum | None:
    """`cuts` has those of each case."""
    if not commits:
        return None
    saved, *ends = (fmean(waits_saved(period, commits, case)) for case in cuts)
    wait = fmean(period.waits[jobs[0].id] for jobs in commits)
    words = f"off the mean wait ({duration(wait)}, in {counted(len(commits), noun)} replayed)"
    return Sum.of(saved, words, (ends[0], ends[1]) if ends else None).times(rate, f"{noun}s a week")


def _minutes_saved(runner: str, runs: list[list[JobTotals]], seconds: float, shards: int) -> float:
    """In a mean run, if `seconds` come off it and each of its jobs becomes `shards` jobs."""
    kept = max(1 - seconds / (fmean(sum(job.length for job in run) for run in runs) or 1), 0)
    lengths = [job.length for run in runs for job in run]
    after = shards * _minutes(runner, (length * kept / shards for length in lengths))
    return (_minutes(runner, lengths) - after) / len(runs)


def _minutes(runner: str, lengths: Iterable[float]) -> float:
    return sum(ceil(round(length) / 60) if is_rounded(runner) else length / 60 for length in lengths)


def _was_removed(own: list[JobTotals], period: Period) -> bool:
    """Its workflow has gone on for so long without it that, at its former rate, it would have run several times."""
    if not own:
        return True
    starts = [jobs[0].start for (workflow, _), jobs in period.runs.items() if workflow == own[-1].workflow]
    later = sum(start > own[-1].start for start in starts)
    return later * len({job.workflow_run for job in own}) >= MISSED_RUNS * (len(starts) - later)
