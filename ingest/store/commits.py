from collections.abc import Sequence

from django.db import transaction

from ingest.arranging import request_arranging
from ingest.changes import mark_run_changed
from ingest.models import Commit, Repository, Role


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
            for run in repository.runs.filter(role=Role.PULL, base_sha__in=[row.sha for row in rows]):
                mark_run_changed(run)  # Its base's nearest measured ancestor may be known now.
            request_arranging(repository, batch=True)
