"""Sync may make any repository private. It makes one public only if no one chose otherwise, and GitHub gave it all."""

from django.db import transaction

from ingest.github.discover.tracking import REPOSITORY_ETAG
from ingest.models import Job, Repository, SyncState
from ingest.store import Origin


def follow_privacy(repository: Repository, *, private: bool, is_successor: bool) -> None:
    """Call it with the repository locked. An admin who made it public is overruled only by a change on GitHub.

    `is_successor`: the name has passed to another repository, which must not expose what its namesake stored.
    """
    row, state = Repository.objects.filter(pk=repository.pk), SyncState.objects.filter(repository=repository)
    changed = state.exclude(private_on_github=private).update(private_on_github=private)
    if private and (changed or is_successor):
        hide(repository)
    if is_successor:
        row.update(hidden_by_sync=False)
    if not private and (hidden := row.filter(hidden_by_sync=True).first()):
        row.update(private=not hidden.is_left_to_sync or _holds_uploads(hidden), hidden_by_sync=False)
    # Its readers on GitHub get nothing that was here before it, nor what is kept private though GitHub's is public.
    if is_successor or (not repository.github_id and _holds_uploads(repository)):
        row.update(github_readers=False)
    elif changed and not private:
        row.filter(private=True).update(github_readers=False)


def hide(repository: Repository) -> None:
    """Makes a public repository private until GitHub next says that it is public."""
    with transaction.atomic():
        if Repository.objects.filter(pk=repository.pk, private=False).update(private=True, hidden_by_sync=True):
            SyncState.objects.filter(repository=repository).update(private_on_github=True)
            repository.etags.filter(subject=REPOSITORY_ETAG).delete()


def _holds_uploads(repository: Repository) -> bool:
    """Anything that came by `ingest`, `load` or the API."""
    beside_synced = Job.objects.filter(run__repository=repository, parts__has_key=Origin.DIRECT.value)
    return any(rows.exists() for rows in (repository.uploads, repository.runs.filter(from_github=False), beside_synced))
