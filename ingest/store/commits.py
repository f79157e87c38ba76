from collections.abc import Sequence

from django.db import transaction

from ingest.arranging import request_arranging
from ingest.models import Commit, Repository


def store_commits(repository: Repository, commits: Sequence[tuple[str, list[str], str]]) -> None:
    """Records each (sha, parents, message), and has the runs put in the order that this ancestry gives."""
    known = set(repository.commits.filter(sha__in=[sha for sha, _, _ in commits]).values_list("sha", flat=True))
    rows = [
        Commit(repository=repository, sha=sha, parents=parents, message=message.partition("\n")[0][:300])
        for sha, parents, message in commits
        if sha not in known
    ]
    if rows:
        with transaction.atomic():
            repository.lock()
            Commit.objects.bulk_create(rows, ignore_conflicts=True)
            request_arranging(repository, batch=True)
