from typing import Any

from django.http import HttpResponse
from ninja import Field, Query, Router, Schema

from dashboard.api.access import Request
from dashboard.api.errors import READ_ERRORS
from dashboard.api.paging import Paging, absolute
from ingest import models

router = Router(tags=["repositories"])


class Repository(Schema):
    name: str
    default_branch: str
    private: bool
    tracked: bool = Field(description="It is synced from GitHub.")
    simulated: bool = Field(description="It is one of the demo's.")
    page_url: str
    github_url: str | None

    @staticmethod
    def resolve_page_url(repository: models.Repository, context: dict[str, Any]) -> str:
        return absolute(context["request"], repository.get_absolute_url())

    @staticmethod
    def resolve_github_url(repository: models.Repository) -> str | None:
        return repository.html_url or None


@router.get("/repos", response={200: list[Repository], **READ_ERRORS})
def list_repositories(request: Request, response: HttpResponse, paging: Query[Paging]) -> list[models.Repository]:
    """The public repositories, and those that the token or login opens."""
    return paging.of(request.auth.repositories(), request, response)


@router.get("/repos/{owner}/{repo}", response={200: Repository, **READ_ERRORS})
def get_repository(request: Request, owner: str, repo: str) -> models.Repository:
    """One repository."""
    return request.auth.reading(owner, repo)
