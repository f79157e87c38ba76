"""Follows a default branch through a rename. GitHub's runs keep the name that their branch had at the time."""

from contextlib import suppress
from datetime import datetime
from urllib.parse import quote

from django.db import transaction
from django.utils import timezone

from ingest.arrange.sightings import refresh_sightings
from ingest.arrange.stage import request_arranging
from ingest.github.api.client import Client
from ingest.github.api.errors import UNANSWERED, MissingPermissionError, NotFoundError
from ingest.github.api.sessions import keep_etag
from ingest.github.discover.commits import is_known
from ingest.models import Change, ETag, Repository, Role, SeenRun, SyncState
from ingest.store.branches import continues, rename_branch

_WATCHED = "former default "  # starts the subject of an ETag


def note_new_default(repository: Repository, former: str) -> None:
    """Whether that is a rename is for `follow_renames` to ask."""
    repository.etags.filter(subject=_WATCHED + repository.default_branch).delete()
    if repository.runs.filter(branch=former, role=Role.HISTORY).exists():
        keep_etag(repository, _WATCHED + former, "")
    refresh_sightings(repository)
    Change.objects.bulk_create(Change(job_name=name) for name in repository.job_names.all())
    request_arranging(repository)


def follow_renames(github: Client) -> None:
    repository = github.repository
    for watch in repository.etags.filter(subject__startswith=_WATCHED):
        with suppress(*UNANSWERED):
            _look_at(github, watch)
    for old, (new, noticed) in _renames(repository).items():  # for runs that were being read at the time
        before = datetime.fromisoformat(noticed)
        if repository.runs.filter(branch=old, role=Role.HISTORY, first_started__lt=before).exists():
            rename_branch(repository, old, new, before)


def name_now(repository: Repository, branch: str, then: datetime) -> str:
    for old, (new, noticed) in sorted(_renames(repository).items(), key=lambda rename: rename[1][1]):
        if old == branch and then < datetime.fromisoformat(noticed):
            branch = new
    return branch


def find_earlier_rename(github: Client, seen: SeenRun) -> None:
    """For a push from before the first sync, whose commit is on the default branch and older than all of its runs."""
    repository, branch = github.repository, seen.facts["branch"]
    older = repository.seen_runs.filter(created_at__lt=seen.created_at, facts__branch=repository.default_branch)
    if not is_known(repository, seen.facts["sha"]) or older.filter(facts__fork=False).exists():
        return
    with suppress(*UNANSWERED):
        if github.rechecking().get(f"branches/{quote(branch)}")["name"] == repository.default_branch:
            _record(repository, branch)


def _look_at(github: Client, watch: ETag) -> None:
    """GitHub redirects a branch that it renamed. One renamed with git stays as it was until someone deletes it."""
    repository, old = github.repository, watch.subject.removeprefix(_WATCHED)
    try:
        reply = github.read(f"branches/{quote(old)}", etag=watch.value)
    except (NotFoundError, MissingPermissionError):
        is_renamed = continues(repository, old, repository.default_branch)
    else:
        if reply.unchanged:
            return
        is_renamed = reply.body["name"] == repository.default_branch
        if not is_renamed and continues(repository, old, repository.default_branch):
            keep_etag(repository, watch.subject, reply.etag)
            return
    with transaction.atomic():
        if is_renamed:
            _record(repository, old)
        watch.delete()


def _record(repository: Repository, old: str) -> None:
    with transaction.atomic():
        repository.lock()
        renames = _renames(repository) | {old: [repository.default_branch, timezone.now().isoformat()]}
        renames.pop(repository.default_branch, None)
        SyncState.objects.filter(repository=repository).update(renamed_branches=renames)
        rename_branch(repository, old, repository.default_branch)


def _renames(repository: Repository) -> dict[str, list[str]]:
    return dict(SyncState.objects.get(repository=repository).renamed_branches)
