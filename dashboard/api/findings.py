from typing import Literal

from django.http import HttpResponse
from django.shortcuts import get_object_or_404
from ninja import Field, Query, Router, Schema

from dashboard import models
from dashboard.analysis.finding_types import TYPES
from dashboard.analysis.model.events import CAUSES
from dashboard.api.access import Request
from dashboard.api.errors import READ_ERRORS
from dashboard.api.paging import Id, Paging, given
from dashboard.queries.findings import ranked_events
from dashboard.queries.shared.scope import Scope
from ingest.schema.results import Json

router = Router(tags=["findings"])

State = Literal["open", "acknowledged", "accepted", "dismissed", "closed"]
_TYPE_NAMES = tuple(TYPES)
Type = Literal[_TYPE_NAMES]  # type: ignore[valid-type]
Cause = Literal[CAUSES]  # type: ignore[valid-type]


class Finding(Schema):
    """One event in one job, however many items and runs it spans."""

    id: int = Field(description="It lasts through later analysis.")
    event: str | None = Field(None, description="The same for the findings of one event in several jobs.")
    state: State = Field(description="`closed` once it is over. Until then its triage, or `open`.")
    type: Type
    title: str = Field(description="As pages call it. `graph-breaks` may be graph breaks, recompiles or both.")
    cause: Cause | None = Field(description="Null where the evidence does not say.")
    workflow: str
    job: str = Field(description="For a sharded job, the shard or the whole group.")
    run: int | None = Field(description="CI's number for the first run that shows it.")
    sha: str = Field(description="The first commit that shows it.")
    branch: str
    pull: int | None
    names: list[str] = Field(description="Every item involved.")
    before: float | None
    after: float | None
    seconds_lost: float | None = Field(description="Per run.")
    paid_share: float = Field(1, description="How much of `seconds_lost` an average run pays, cold and warm alike.")
    summary: str
    advice: str
    flaky: bool = Field(description="A failure that comes and goes.")
    end_sha: str | None = Field(description="The first commit without it.")
    triage: str | None = Field(description="`acknowledged`, `accepted` or `dismissed`.")


class FindingDetail(Finding):
    items: list[Json] = Field(description="Each item's change, largest first.")
    inside: Json = Field(
        description="What changed in the compile, such as `phases`, `bypasses`, `key_parts` or `headers`."
    )
    triage_note: str
    decisions: list[Json] = Field(description="Each `triage`, with its `note` and when (`at`), oldest first.")


class FindingQuery(Paging):
    state: State | None = None
    type: Type | None = None
    cause: Cause | None = None
    branch: str | None = Field(None, description="Default: the default branch, and pull requests.")
    pull: Id | None = None
    sort: Literal["newest", "cost"] = Field("newest", description="`cost` is the pages' order: by time lost a week.")


@router.get("/repos/{owner}/{repo}/findings", response={200: list[Finding], **READ_ERRORS})
def list_findings(
    request: Request, response: HttpResponse, owner: str, repo: str, query: Query[FindingQuery]
) -> list[Json]:
    """What `compilewatch findings --json` prints: every finding, unless `page` or `per_page` is given."""
    repository = request.auth.reading(owner, repo)
    findings = models.Finding.objects.reported(repository, query.branch).defer("evidence")
    findings = findings.filter(**given(type=query.type, cause=query.cause, pull=query.pull))
    if query.state == "closed":
        findings = findings.filter(over=True)
    elif query.state:
        findings = findings.filter(over=False, triage="" if query.state == "open" else query.state)
    if not request.GET.keys() & {"page", "per_page"}:
        query.per_page = max(findings.count(), 1)
    if query.sort == "cost":
        events = ranked_events(Scope(repository, query.branch or repository.default_branch), findings)
        ids = [pk for event in events for pk in event]
        found = findings.in_bulk(shown := query.of(ids, request, response))
        return [found[pk].to_json() for pk in shown]
    return [finding.to_json() for finding in query.of(findings, request, response)]


@router.get("/repos/{owner}/{repo}/findings/{finding_id}", response={200: FindingDetail, **READ_ERRORS})
def get_finding(request: Request, owner: str, repo: str, finding_id: Id) -> Json:
    """A finding, with each item's change."""
    finding = get_object_or_404(models.Finding.objects.listed(request.auth.reading(owner, repo)), pk=finding_id)
    decisions = [{"triage": each.triage or None, "note": each.note, "at": each.at} for each in finding.history]
    evidence = {"items": finding.items, "inside": finding.evidence.get("inside", {})}
    return finding.to_json() | evidence | {"triage_note": finding.triage_note, "decisions": decisions}
