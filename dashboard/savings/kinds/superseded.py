"""Runs that go on after their pull request has a newer commit. On a branch, every commit's result is wanted."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from itertools import pairwise

from dashboard.facts.jobs import JobTotals, grouped, instant
from dashboard.facts.period import Cut, Period
from dashboard.models import Basis, Saving
from dashboard.savings.edits import patch_of
from dashboard.savings.leads import PeriodLead
from dashboard.savings.sums import Sum
from dashboard.units import counted, duration
from dashboard.wording.text import quote
from ingest.store.workflows import current_workflow
from ingest.workflows.files import WorkflowJob
from ingest.workflows.patches import WorkflowPatch

CANCELLING_SECONDS = 30.0  # a cancelled job takes a while to stop
LEAST_RUNS = 3

_GROUP = "${{ github.workflow }}-${{ github.event.pull_request.number || github.run_id }}"
# A pull request that is tested as a pushed branch has no number in its event.
_MIRRORED = "${{ github.workflow }}-${{ startsWith(github.ref_name, 'pull-request/') && github.ref || github.run_id }}"


@dataclass(frozen=True)
class _Overtaken:
    jobs: list[JobTotals]
    at: float

    @property
    def cancelled(self) -> bool:
        return any(job.conclusion == "cancelled" and job.end >= self.at for job in self.jobs)

    @property
    def cuts(self) -> dict[int, Cut]:
        stop = self.at + CANCELLING_SECONDS
        late = [job for job in self.jobs if job.end > stop and not self.cancelled]
        return {job.id: Cut(length=job.end - max(job.start, stop)) for job in late}

    @property
    def wasted(self) -> float:
        return sum(cut.length for cut in self.cuts.values())


def find(period: Period) -> Iterator[PeriodLead]:
    for workflow, jobs in _by_workflow(period).items():
        overtaken = _overtaken(jobs)
        wasteful = [run for run in overtaken if run.wasted]
        if len(wasteful) < LEAST_RUNS or all(run.cancelled for run in overtaken[-LEAST_RUNS:]):
            continue
        total, runs = sum(run.wasted for run in wasteful), len({job.key for job in jobs})
        group = _MIRRORED if jobs[-1].event == "push" else _GROUP
        yield PeriodLead(
            subject=workflow,
            title=f"Cancel superseded runs of {quote(workflow)}" if workflow else "Cancel superseded runs",
            evidence=(
                f"{len(wasteful):,} of {counted(runs, 'pull request run')} went on after a newer commit was pushed."
            ),
            advice="Put this at the top of the workflow. Runs of the default branch are never cancelled by it.",
            lines=f"concurrency:\n  group: {group}\n  cancel-in-progress: true",
            patch=patch_of(current_workflow(period.repository, workflow), None, partial(_add_group, group)),
            basis=Basis.MEASURED,
            sum=Sum.of(total, f"spent after a newer push (less {duration(CANCELLING_SECONDS)} to stop)").over(
                len(wasteful), "runs"
            ),
            count=len(wasteful),
            before=total / len(wasteful),
            facts={"workflow": workflow},
            cuts={job: cut for run in wasteful for job, cut in run.cuts.items()},
            last_seen=instant(wasteful[-1].at),
            saves_waiting=False,
        )


def since_taken(period: Period, saving: Saving) -> list[float]:
    overtaken = _overtaken(_by_workflow(period).get(saving.subject, []))
    later = [run for run in overtaken if instant(run.at) > saving.promised_at]
    return [run.wasted for run in later] if any(run.cancelled for run in later) else []


def _add_group(group: str, patch: WorkflowPatch, job: WorkflowJob) -> None:
    patch.add_concurrency(group, "true")


def _by_workflow(period: Period) -> dict[str, list[JobTotals]]:
    """Whoever starts a re-run wants it."""
    return grouped((job for job in period.jobs if job.pull and job.attempt == 1), lambda job: job.workflow)


def _overtaken(jobs: list[JobTotals]) -> list[_Overtaken]:
    found = []
    for of_pull in grouped(jobs, lambda job: job.pull).values():
        runs = sorted(grouped(of_pull, lambda job: job.key).values(), key=_created)
        for run, newer in pairwise(runs):
            if newer[0].sha != run[0].sha and max(job.end for job in run) >= _created(newer):
                found.append(_Overtaken(run, _created(newer)))
    return sorted(found, key=lambda run: run.at)


def _created(run: list[JobTotals]) -> float:
    return min(job.created for job in run)
