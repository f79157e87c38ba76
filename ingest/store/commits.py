from collections.abc import Sequence

from django.db import transaction

from ingest.arrange.changes import mark_run_changed
from ingest.arrange.stage import request_arranging
from ingest.models import Commit, Repository, Role


def store_commits(repository: Repository, commits: Sequence[tuple[str, list[str], str]]) -> None:
    """Records each (sha, parents, message), and has the runs put in the order that this ancestry gives."""
    known = set(repository.commits.filter(sha__in=[sha for sha, _, _ in commits]).values_list("sha", flat=True))
    rows = [
        Commit(
            repository=repository,
            sha=sha,
            parents=parents,
            first_parent=parents[0] if parents else "",
            message=message.partition("\n")[0][:300],
        )
        for sha, parents, message in commits
        if sha not in known
    ]
    if rows:
        with transaction.atomic():
            repository.lock()
            shas = [row.sha for row in rows]
            fills_a_gap = repository.commits.filter(first_parent__in=shas).exists()
            moving = repository.runs.all() if fills_a_gap else repository.runs.filter(sha__in=shas)
            moving.filter(placed=True).update(placed=False)
            Commit.objects.bulk_create(rows, ignore_conflicts=True)
            for run in repository.runs.filter(role=Role.PULL, base_sha__in=shas):
                mark_run_changed(run)  # Its base's nearest measured ancestor may be known now.
            request_arranging(repository, batch=True)
