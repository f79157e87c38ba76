"""Jobs that someone ran again, and that then passed, where a flaky `failure` finding names the tests."""

from collections.abc import Iterator
from functools import partial
from itertools import pairwise

from dashboard.facts.jobs import JobTotals, grouped, instant
from dashboard.facts.period import Cut, Period
from dashboard.models import Basis, Finding, Saving
from dashboard.savings.edits import patch_of, repeating_ctest
from dashboard.savings.leads import PeriodLead
from dashboard.savings.lines import as_comment
from dashboard.savings.sums import Sum
from dashboard.units import counted
from dashboard.wording.text import quote
from ingest.models import Job
from ingest.store.workflows import current_workflow

LEAST_RERUNS = 2
NAMED_TESTS = 3
UNLUCKY_RERUNS = 3  # it is mended after as many clean runs as used to bring this many re-runs

_REPEAT = "--repeat until-pass:3"


def find(period: Period) -> Iterator[PeriodLead]:
    for stream, jobs in grouped(period.jobs, lambda job: job.stream).items():
        if len(reruns := _reruns(jobs)) < LEAST_RERUNS:
            continue
        runs = list(grouped(jobs, lambda job: job.workflow_run).values())
        clean = sum(run[0].start > reruns[-1][1].start for run in runs)
        if _is_mended(len(reruns), len(runs) - clean, clean):
            continue
        findings = _findings(period, stream)
        sample = Job.objects.filter(pk=reruns[-1][0].id).first()
        if not findings or not sample or "test" not in sample.counts:
            continue
        names = list(dict.fromkeys(name for finding in findings for name in finding.names))
        # Had it passed, it would have queued once, and needed only the time that the failure cut off.
        cuts = {again.id: Cut(again.queued or 0, min(failed.length, again.length)) for failed, again in reruns}
        lost = sum(cut.length for cut in cuts.values())
        workflow = current_workflow(period.repository, jobs[-1].workflow) if "ctest" in sample.formats else None
        more = f" and {len(names) - NAMED_TESTS:,} more" if len(names) > NAMED_TESTS else ""
        yield PeriodLead(
            stream_id=stream,
            title="Stop re-running it for flaky tests",
            evidence=(
                f"{counted(len(reruns), 'time')} in {counted(len(runs), 'run')}, a test failed and the job passed when"
                f" run again. Flaky: {', '.join(map(quote, names[:NAMED_TESTS]))}{more}."
            ),
            advice="Fix these tests. Until then, retry them alone and not the whole job.",
            lines=_retrying(sample, names[:NAMED_TESTS]),
            basis=Basis.MEASURED,
            patch=patch_of(workflow, sample.name, partial(repeating_ctest, _REPEAT)),
            sum=Sum.of(lost, f"in {counted(len(reruns), 'failed attempt')}").over(len(runs), "runs"),
            count=len(runs),
            before=lost / len(runs),
            finding=findings[0],
            facts={"reruns": len(reruns), "runs": len(runs) - clean},
            cuts=cuts,
            last_seen=instant(reruns[-1][1].start),
        )


def since_taken(period: Period, saving: Saving) -> list[float]:
    later = [job for job in period.jobs if job.stream == saving.stream_id and instant(job.start) > saving.promised_at]
    runs = grouped(later, lambda job: job.workflow_run).values()
    lost = [sum(failed.length for failed, _ in _reruns(run)) for run in runs]
    return lost if _is_mended(saving.facts["reruns"], saving.facts["runs"], len(runs)) and not any(lost) else []


def _reruns(jobs: list[JobTotals]) -> list[tuple[JobTotals, JobTotals]]:
    """Each attempt that had a failing item, with the next one, where the last passed."""
    attempts = grouped(jobs, lambda job: (job.workflow_run, job.name)).values()
    pairs = [pair for tries in attempts if tries[-1].green for pair in pairwise(tries)]
    found = [(job, again) for job, again in pairs if job.failures and not job.green and job.attempt < again.attempt]
    return sorted(found, key=lambda pair: pair[1].start)


def _is_mended(reruns: int, runs: int, clean: int) -> bool:
    return clean * reruns >= UNLUCKY_RERUNS * runs


def _findings(period: Period, stream: int) -> list[Finding]:
    """The default branch's first. A pull request's is over once it is merged, and the test no less flaky."""
    flaky = period.repository.findings.filter(stream=stream, flaky=True, withdrawn=False)
    current = flaky.filter(over=False) | flaky.filter(pull__isnull=False, first_run__started__gte=period.since)
    return sorted(current.order_by("-pk")[:50], key=lambda finding: finding.pull is not None)


def _retrying(job: Job, names: list[str]) -> str:
    if "ctest" in job.formats:
        return f"- run: ctest --test-dir build --output-on-failure {_REPEAT}"
    if not any("::" in name for name in names):
        return ""
    tests = "".join(f"#   {as_comment(quote(name))}\n" for name in names)
    return f"# With pytest-rerunfailures installed, above each of:\n{tests}@pytest.mark.flaky(reruns=2)"
