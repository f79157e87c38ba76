"""Jobs that wait for a runner, by the runner's labels."""

from collections.abc import Iterator
from datetime import timedelta
from statistics import fmean

import numpy as np

from dashboard.facts.jobs import JobTotals, grouped, instant
from dashboard.facts.period import Cut, Period
from dashboard.models import Basis, Saving
from dashboard.savings.leads import PeriodLead
from dashboard.units import counted, duration
from dashboard.wording.text import quote

PICK_UP_SECONDS = 45.0  # a free runner may take this long to start
# The longest waits are outages, or runs that awaited approval. They count only as much as this quantile.
USUAL_QUANTILE = 0.95
LEAST_JOBS, LEAST_SHARE, LEAST_SECONDS = 5, 0.1, 15.0
QUIET = timedelta(days=7)  # queues come in bursts, so only a whole week shows that they are over


def find(period: Period) -> Iterator[PeriodLead]:
    for runner, jobs in _by_runner(period).items():
        waits = _waits(period, jobs)
        lost = _lost(waits)
        late = [job for job, seconds in zip(jobs, lost, strict=True) if seconds]
        if len(late) < max(LEAST_JOBS, LEAST_SHARE * len(jobs)) or fmean(lost) < LEAST_SECONDS:
            continue
        long = max(lost) / 2
        last_seen = instant(max(job.start for job, seconds in zip(jobs, lost, strict=True) if seconds >= long))
        if period.until - last_seen >= QUIET:
            continue
        half, tenth = np.quantile(waits, [0.5, 0.9]).tolist()
        yield PeriodLead(
            subject=runner,
            title=f"Shorten the queue for {quote(runner)}" if runner else "Shorten the queue for runners",
            evidence=(
                f"{len(late):,} of {counted(len(jobs), 'job')} waited over {duration(PICK_UP_SECONDS)} for a runner,"
                f" not counting the wait for other jobs. The median is {duration(half)}, and one in ten waits"
                f" {duration(tenth)} or more.{'' if runner else ' Their runner labels were not recorded.'}"
            ),
            advice=(
                "Add runners of this kind, or raise the limit on jobs at once. Failing that, start fewer jobs for"
                " each push. At a busy hour, these lines show what waits and which of your own runners are taken."
            ),
            lines=(
                f"gh run list --repo {period.repository.name} --status queued\n"
                f"gh api repos/{period.repository.name}/actions/runners --jq '.runners[] | [.name, .status, .busy]'"
            ),
            basis=Basis.AT_MOST,
            seconds=fmean(lost),
            runner_seconds=0,
            before=fmean(lost),
            cuts={job.id: Cut(delay=seconds) for job, seconds in zip(jobs, lost, strict=True) if seconds},
            last_seen=last_seen,
        )


def since_taken(period: Period, saving: Saving) -> list[float]:
    jobs = [job for job in _by_runner(period).get(saving.subject, []) if instant(job.start) > saving.promised_at]
    if len(jobs) < LEAST_JOBS or period.until - saving.promised_at < QUIET:
        return []
    lost = _lost(_waits(period, jobs))
    return lost if fmean(lost) < saving.promised_from / 2 else []


def _by_runner(period: Period) -> dict[str, list[JobTotals]]:
    return grouped((job for job in period.jobs if job.queued is not None), lambda job: job.runner)


def _waits(period: Period, jobs: list[JobTotals]) -> list[float]:
    return [job.start - period.ready[job.id] for job in jobs]


def _lost(waits: list[float]) -> list[float]:
    usual = float(np.quantile(waits, USUAL_QUANTILE, method="lower"))
    return [max(min(wait, usual) - PICK_UP_SECONDS, 0) for wait in waits]
