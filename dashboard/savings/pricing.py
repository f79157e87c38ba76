"""What a saving is worth a week, in waiting for green and in runner time."""

from collections import Counter
from statistics import fmean

from dashboard.facts.jobs import JobTotals, grouped
from dashboard.facts.period import Period
from dashboard.models import Saving
from dashboard.savings.leads import PeriodLead
from dashboard.savings.waiting import shortened, waits_saved

PRICED_FIELDS = ("waiting_seconds", "weekly_waiting_seconds", "weekly_by_runner")
MISSED_RUNS = 5


def price_in_job(saving: Saving, period: Period) -> None:
    """The commits since the waste began stand for all that run the job."""
    own = [job for job in period.jobs if job.stream == saving.stream_id and job.conclusion != "cancelled"]
    if _was_removed(own, period):
        saving.waiting_seconds, saving.weekly_waiting_seconds, saving.weekly_by_runner = 0, 0, {}
        return
    commits = [jobs for jobs in period.awaited if any(job.stream == saving.stream_id for job in jobs)]
    since = saving.since.timestamp() if saving.since else 0
    runs = list(grouped(own, lambda job: job.workflow_run).values())
    wall, seconds = (
        fmean([max(job.length for job in run) for run in runs if run[-1].start >= since] or [0]),
        saving.seconds,
    )
    rate = period.runs_per_week.get(saving.stream_id or 0, 0)
    replayed = [jobs for jobs in commits if jobs[-1].start >= since]
    saving.waiting_seconds = fmean(waits_saved(period, replayed, shortened(own, min(seconds / (wall or 1), 1))) or [0])
    saving.weekly_waiting_seconds = saving.waiting_seconds * len(commits) / len(runs) * rate
    weekly = saving.runner_seconds * rate
    # A job that has moved to another runner is paid for there.
    labels = Counter(job.runner for job in runs[-1])
    saving.weekly_by_runner = {label: weekly * count / labels.total() for label, count in labels.items()}


def price_in_period(saving: Saving, lead: PeriodLead, period: Period) -> None:
    commits = [jobs for jobs in period.awaited if lead.saves_waiting and any(job.id in lead.cuts for job in jobs)]
    saved = sum(waits_saved(period, commits, lead.cuts))
    saving.waiting_seconds = saved / max(len(period.awaited), 1)
    saving.weekly_waiting_seconds = saved * period.weekly
    shorter = grouped((job for job in period.jobs if job.id in lead.cuts), lambda job: job.runner)
    totals = {label: sum(lead.cuts[job.id].length for job in jobs) for label, jobs in shorter.items()}
    saving.weekly_by_runner = {label: total * period.weekly for label, total in totals.items() if total}


def _was_removed(own: list[JobTotals], period: Period) -> bool:
    """Its workflow has gone on for so long without it that, at its former rate, it would have run several times."""
    if not own:
        return True
    starts = [jobs[0].start for (workflow, _), jobs in period.runs.items() if workflow == own[-1].workflow]
    later = sum(start > own[-1].start for start in starts)
    return later * len({job.workflow_run for job in own}) >= MISSED_RUNS * (len(starts) - later)
