from datetime import datetime
from typing import Literal

from django.http import Http404, HttpResponse
from django.shortcuts import get_object_or_404
from ninja import Field, Query, Router, Schema

from dashboard.analysis.model.history import History
from dashboard.api.access import Request
from dashboard.api.errors import READ_ERRORS
from dashboard.api.jobs import Kind, Outcome
from dashboard.api.metrics import Figures
from dashboard.api.paging import Id, Paging
from dashboard.facts.snapshots import Snapshot, read_history, snapshots_of
from dashboard.loading import branch_runs, runs_of
from dashboard.queries.shared.item_table import ItemRow, item_table
from dashboard.queries.shared.sampling import sample_stream
from dashboard.queries.shared.scope import DEFAULT_DAYS, MAX_DAYS, Scope
from ingest import models
from ingest.schema.columns import OUTCOME_NAMES
from ingest.schema.results import Json
from ingest.store import load_catalogue

router = Router(tags=["series"])

Sort = Literal["name", "-name", "latest", "-latest", "typical", "-typical", "change", "-change"]


class Stream(Schema):
    """One job's history: its shards joined and its renames followed."""

    id: int
    workflow: str
    name: str
    sharded: bool
    counterpart_id: int | None = Field(description="The stream that its pull requests are compared with.")


class Series(Schema):
    """An item in a stream, as the job's page sums it up."""

    item_id: int = Field(validation_alias="item")
    kind: Kind
    name: str
    params: dict[str, str] | None
    outcome: Outcome | None = Field(description="In the latest run, as are the compile figures.")
    gone: bool = Field(description="The latest runs no longer have it. Such items come last in any order.")
    latest_seconds: float | None = Field(validation_alias="latest")
    typical_seconds: float | None = Field(validation_alias="typical", description="The median of its last few times.")
    change_seconds: float | None = Field(validation_alias="change", description="Since the period began.")
    compile_seconds: float | None
    graph_breaks: int | None
    recompiles: int | None


class Point(Figures):  # type: ignore[misc]
    """One run's latest attempt. Repeats of the item within it are summed."""

    run_id: int
    run: int | None = Field(description="CI's number.")
    sha: str
    started: datetime
    job_id: int | None = Field(description="Null when the run did not measure the item, or was thinned.")
    outcome: Outcome | None = None


class SeriesQuery(Paging):
    branch: str = Field("", description="Default: the default branch.")
    days: int = Field(DEFAULT_DAYS, ge=1, le=MAX_DAYS, description="Counted back from the branch's latest run.")
    kind: Kind | None = Field(None, description="Default: the finest that the stream has.")
    search: str = Field("", max_length=500, description="Words that the name or params must hold.")
    sort: Sort = "-typical"


class PointQuery(Paging):
    branch: str = Field("", description="Default: the default branch.")
    pull: Id | None = Field(None, description="A pull request's runs, in place of a branch's.")


@router.get("/repos/{owner}/{repo}/streams", response={200: list[Stream], **READ_ERRORS})
def list_streams(
    request: Request, response: HttpResponse, owner: str, repo: str, paging: Query[Paging]
) -> list[models.Stream]:
    """Each job's history, by workflow and name."""
    return paging.of(request.auth.reading(owner, repo).streams.order_by("workflow", "name", "pk"), request, response)


@router.get("/repos/{owner}/{repo}/streams/{stream_id}/series", response={200: list[Series], **READ_ERRORS})
def list_series(
    request: Request, response: HttpResponse, owner: str, repo: str, stream_id: Id, query: Query[SeriesQuery]
) -> list[ItemRow]:
    """A stream's items, slowest first."""
    repository = request.auth.reading(owner, repo)
    stream = get_object_or_404(repository.streams, pk=stream_id)
    scope = Scope(repository, query.branch or repository.default_branch, query.days)
    table = item_table(repository, sample_stream(scope, stream))
    if table is None:
        return query.of([], request, response)
    columns = table.select(query.kind or table.kind_names[0], query.search, sort=query.sort)
    return list(table.rows(columns[query.window(len(columns), request, response)], trends=False))


@router.get("/repos/{owner}/{repo}/streams/{stream_id}/series/{item_id}", response={200: list[Point], **READ_ERRORS})
def list_points(
    request: Request,
    response: HttpResponse,
    owner: str,
    repo: str,
    stream_id: Id,
    item_id: Id,
    query: Query[PointQuery],
) -> list[Json]:
    """An item in every run of a stream, newest first."""
    repository = request.auth.reading(owner, repo)
    stream, catalogue = get_object_or_404(repository.streams, pk=stream_id), load_catalogue(repository)
    if item_id >= len(catalogue):
        raise Http404("There is no such item.")
    runs = branch_runs(stream, query.branch or repository.default_branch)
    if query.pull is not None:
        runs = runs_of(stream).filter(role=models.Role.PULL, pull=query.pull)
    keys = list(dict.fromkeys(runs.reverse().values_list("key", flat=True)))
    parts = snapshots_of(stream, query.of(keys, request, response))[::-1]
    history = read_history(repository, parts, catalogue.labels_of([catalogue.aliases.get(item_id, item_id)]))
    present = history.present()
    return [
        _place(part) | (_reading(part, history, row) if present[row].any() else {}) for row, part in enumerate(parts)
    ]


def _place(part: Snapshot) -> Json:
    run = part.run
    return {"run_id": run.pk, "run": run.number, "sha": run.sha, "started": run.started, "job_id": None}


def _reading(part: Snapshot, history: History, row: int) -> Json:
    numbers = {name: float(values[row, 0]) for name, values in history.numbers.items()}
    measured = {name: round(value, 3) for name, value in numbers.items() if value == value}
    return measured | {"job_id": part.jobs[history.job[row, 0]].pk, "outcome": OUTCOME_NAMES[history.outcomes[row, 0]]}
