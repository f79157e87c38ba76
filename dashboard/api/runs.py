from datetime import datetime
from typing import Literal

from django.http import HttpResponse
from django.shortcuts import get_object_or_404
from ninja import Field, Query, Router, Schema

from dashboard.api.access import Request
from dashboard.api.errors import READ_ERRORS
from dashboard.api.paging import Id, Paging, given
from ingest import models
from ingest.models.runs import NEWEST_FIRST
from ingest.schema.results import Json

router = Router(tags=["runs"])


class Run(Schema):
    """One attempt of one workflow run."""

    id: int
    workflow: str
    run: int | None = Field(description="CI's number for it.")
    attempt: int
    event: str
    branch: str
    sha: str
    pull: int | None
    base_sha: str | None
    fork: bool
    role: Literal["history", "pull", "other"] = Field(description="`other` is shown, but never judged.")
    started: datetime
    warnings: list[str]
    github_url: str | None


class RunQuery(Paging):
    workflow: str | None = None
    run: Id | None = Field(None, description="CI's number.")
    branch: str | None = None
    sha: str | None = Field(None, description="A commit, or its first characters.")
    pull: Id | None = None

    def lookups(self, prefix: str = "") -> dict[str, object]:
        lookups = given(workflow=self.workflow, number=self.run, branch=self.branch, pull=self.pull)
        lookups |= given(sha__startswith=self.sha and self.sha.lower()[:65])
        return {prefix + name: value for name, value in lookups.items()}


def run_json(run: models.Run) -> Json:
    plain = ("id", "workflow", "attempt", "event", "branch", "sha", "pull", "fork", "role", "started", "warnings")
    known = {"run": run.number, "base_sha": run.base_sha or None, "github_url": run.github_url or None}
    return {name: getattr(run, name) for name in plain} | known


@router.get("/repos/{owner}/{repo}/runs", response={200: list[Run], **READ_ERRORS})
def list_runs(request: Request, response: HttpResponse, owner: str, repo: str, query: Query[RunQuery]) -> list[Json]:
    """Runs, newest first."""
    runs = request.auth.reading(owner, repo).runs.filter(**query.lookups()).order_by(*NEWEST_FIRST, "-pk")
    return [run_json(run) for run in query.of(runs.defer("skipped"), request, response)]


@router.get("/repos/{owner}/{repo}/runs/{run_id}", response={200: Run, **READ_ERRORS})
def get_run(request: Request, owner: str, repo: str, run_id: Id) -> Json:
    """One run. Its jobs are at `jobs?run_id=`."""
    return run_json(get_object_or_404(request.auth.reading(owner, repo).runs, pk=run_id))
