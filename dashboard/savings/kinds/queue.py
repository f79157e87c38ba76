"""Jobs that wait for a runner, by the runner's labels."""

from collections.abc import Iterator
from datetime import timedelta
from statistics import fmean

import numpy as np

from dashboard.facts.jobs import JobTotals, grouped, instant
from dashboard.facts.period import Cut, Period
from dashboard.models import Basis, Saving
from dashboard.savings.leads import PeriodLead
from dashboard.savings.sums import Sum
from dashboard.savings.waiting import PICK_UP_SECONDS, longest_usual, queue_losses, queue_waits, waits_for_runners
from dashboard.units import counted, duration
from dashboard.wording.text import quote

LEAST_JOBS = 5
QUIET = timedelta(days=7)  # queues come in bursts, so only a whole week shows that they are over


def find(period: Period) -> Iterator[PeriodLead]:
    for runner, jobs in _by_runner(period).items():
        waits, lost = queue_waits(period, jobs), queue_losses(period, jobs)
        late = [job for job, seconds in zip(jobs, lost, strict=True) if seconds]
        if len(late) < LEAST_JOBS or not waits_for_runners(lost):
            continue
        long = max(lost) / 2
        last_seen = instant(max(job.start for job, seconds in zip(jobs, lost, strict=True) if seconds >= long))
        if period.until - last_seen >= QUIET:
            continue
        half, tenth = np.quantile(waits, [0.5, 0.9]).tolist()
        longest = duration(longest_usual(waits))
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
            sum=Sum.of(
                sum(lost),
                f"waited beyond {duration(PICK_UP_SECONDS)} (no wait counts as over {longest})",
            ).over(len(jobs), "jobs"),
            count=len(jobs),
            before=fmean(lost),
            cuts={job.id: Cut(delay=seconds) for job, seconds in zip(jobs, lost, strict=True) if seconds},
            last_seen=last_seen,
        )


def since_taken(period: Period, saving: Saving) -> list[float]:
    jobs = [job for job in _by_runner(period).get(saving.subject, []) if instant(job.start) > saving.promised_at]
    if len(jobs) < LEAST_JOBS or period.until - saving.promised_at < QUIET:
        return []
    lost = queue_losses(period, jobs)
    return lost if fmean(lost) < saving.promised_from / 2 else []


def _by_runner(period: Period) -> dict[str, list[JobTotals]]:
    return grouped((job for job in period.jobs if job.queued is not None), lambda job: job.runner)
