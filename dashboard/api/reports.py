from typing import Literal

from django.http import Http404, HttpResponse
from ninja import Field, Router, Schema

from dashboard.api.access import Request
from dashboard.api.errors import READ_ERRORS
from dashboard.api.paging import Id
from dashboard.reports import Report as PullReport
from dashboard.reports import pull_report, to_markdown
from ingest.schema.results import Json

router = Router(tags=["reports"])


class Baseline(Schema):
    sha: str | None
    pinned: bool
    branch: str | None
    exact: bool = Field(description="It built the very commit that the pull request was built on.")
    age_days: int | None
    parent_pull: int | None = Field(description="The pull request that this one is stacked on.")
    note: str | None = Field(description="The pin's.")
    newer_than_base: bool = Field(description="The pin is newer than the commit that the pull request was built on.")


class Report(Schema):
    verdict: Literal["regression", "improvement", "neutral", "inconclusive"]
    blocking: bool = Field(description="A regression that no one has accepted or dismissed.")
    repo: str
    pull: int
    sha: str | None
    baseline: Baseline
    before: float = Field(description="This and `after` are the summed times of all items.")
    after: float
    breakdown: dict[str, float] = Field(description="Seconds by cause. The parts add up to `after` less `before`.")
    findings: list[Json] = Field(
        description="Each has its `url` and largest `items`. One that is `inherited` from the base does not count."
    )
    jobs: list[Json] = Field(
        description="The same figures for each job, with its largest `deltas`, `wall_before`, `wall_after` and "
        "`doubts`. `smallest_change` is the least rise that one run can detect (0.2 is 20%). `past_runs_flagged` of "
        "its `past_runs` on the base would have been flagged."
    )
    running: list[str] = Field(description="Jobs that were still running when GitHub was last asked.")
    unread: list[str] = Field(description="Workflows that have ended, and are not wholly read and judged yet.")
    outdated: list[Json] = Field(description="Jobs last seen at an earlier commit, which are not counted.")
    without_data: list[str] = Field(description="Jobs that measured nothing.")
    newer_sha: str | None = Field(description="Pushed since, and not measured yet.")
    notes: list[str] = Field(description="Remarks, such as what weakens the evidence.")
    doubts: list[Json] = Field(description="For each job that leaves the verdict open: why, and what would settle it.")
    url: str | None
    pending: bool = Field(description="The repository has uploads or analysis waiting, so this may yet change.")


def _report(request: Request, owner: str, repo: str, number: int) -> tuple[PullReport, bool]:
    repository = request.auth.reading(owner, repo)
    # Asked first: work that ends while the report is read must not make a stale report look final.
    pending = repository.work.filter(failed=False, kind__in=("upload", "arrange", "analyse", "weigh")).exists()
    if not pending and not (repository.runs.filter(pull=number).exists() or repository.pulls.filter(number=number)):
        raise Http404(f"{repository} has no run of pull request {number}.")
    return pull_report(repository, number), pending


@router.get("/repos/{owner}/{repo}/pulls/{number}/report", response={200: Report, **READ_ERRORS})
def get_report(request: Request, owner: str, repo: str, number: Id) -> Json:
    """What `compilewatch report --json` prints."""
    report, pending = _report(request, owner, repo, number)
    return report.to_json() | {"pending": pending}


@router.get(
    "/repos/{owner}/{repo}/pulls/{number}/report.md",
    response=READ_ERRORS,
    openapi_extra={"responses": {200: {"description": "OK", "content": {"text/markdown": {}}}}},
)
def get_report_as_markdown(request: Request, owner: str, repo: str, number: Id) -> HttpResponse:
    """The pull request's comment, for a CI that posts its own."""
    report, _ = _report(request, owner, repo, number)
    return HttpResponse(to_markdown(report), "text/markdown; charset=utf-8")
