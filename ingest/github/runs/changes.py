"""The files that a push or a pull request changed. None means unknown, which a list that GitHub cut short is too."""

import threading
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from urllib.parse import quote

from django.db.models import QuerySet

from ingest.errors import InputError
from ingest.github.api.client import Client
from ingest.github.api.errors import UNANSWERED
from ingest.models import SeenRun
from ingest.schema.records import as_changed_files
from ingest.schema.results import Json

COMPARE_CUTS_AT, PULL_CUTS_AT = 300, 3000


@dataclass(frozen=True)
class CommitDiff:
    merge_base: str
    files: list[str] | None  # changed since the merge base
    is_cut: bool


def compare(github: Client, base: str, head: str) -> CommitDiff | None:
    """A push starts several workflows. They ask in turn, so that GitHub counts only the first."""
    with _turn(head), suppress(*UNANSWERED):
        found = github.rechecking().get(f"compare/{quote(base)}...{head}", per_page=1)
        files = found.get("files", [])
        is_cut = len(files) >= COMPARE_CUTS_AT
        return CommitDiff(found["merge_base_commit"]["sha"], None if is_cut else _paths(files), is_cut)
    return None


def between(github: Client, before: str, sha: str) -> list[str] | None:
    """Unknown after a force push, whose comparison leaves out what was dropped."""
    found = compare(github, before, sha) if before != sha else None
    return found.files if found and found.merge_base == before else None


def pushes_like(seen: SeenRun) -> QuerySet[SeenRun]:
    alike = {f"facts__{name}": seen.facts[name] for name in ("file", "branch", "event", "fork")}
    return SeenRun.objects.filter(repository=seen.repository_id, **alike).exclude(state=SeenRun.State.SKIPPED)


def of_push(github: Client, seen: SeenRun) -> list[str] | None:
    """Since the workflow's run before, since one push can hold many commits and a workflow can skip pushes."""
    repository, facts = github.repository, seen.facts
    earlier = pushes_like(seen).filter(created_at__lt=seen.created_at)
    before = earlier.order_by("-created_at").values_list("facts", flat=True).first()
    parent = repository.commits.filter(sha=facts["sha"]).values_list("first_parent", flat=True).first()
    base = before["sha"] if before else parent
    return between(github, base, facts["sha"]) if base else None


def of_pull(github: Client, number: int, base_sha: str, sha: str) -> list[str] | None:
    repository = github.repository
    stored = repository.runs.filter(pull=number, sha=sha, from_github=True, changed_files__isnull=False)
    if known := stored.values_list("changed_files", flat=True).first():
        return list(known)
    if (found := compare(github, base_sha, sha)) and not found.is_cut and found.merge_base != sha:
        return found.files
    if not repository.pulls.filter(number=number, head_sha=sha).exists():  # GitHub lists only the latest commit's
        return None
    with _turn(sha), suppress(*UNANSWERED):
        files = list(github.rechecking().items(f"pulls/{number}/files"))
        return _paths(files) if len(files) < PULL_CUTS_AT else None
    return None


def _paths(files: list[Json]) -> list[str] | None:
    """A file that moved counts under both names."""
    paths = [path for file in files for path in (file["filename"], file.get("previous_filename")) if path]
    with suppress(InputError):
        return as_changed_files(paths)
    return None


@lru_cache(256)
def _turn(sha: str) -> threading.Lock:
    return threading.Lock()
