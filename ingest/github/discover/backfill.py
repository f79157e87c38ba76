"""The order of a backfill, which can take many hours' quota: what people look at first, and times before logs."""

from collections.abc import Iterable, Iterator
from datetime import timedelta

from django.utils import timezone

from ingest.github.discover.tracking import PAGE, RUN
from ingest.models import Repository, SeenRun, Work
from ingest.work import Postponed, Priority

REQUESTS_BESIDE_DOWNLOADS = 3  # for each run: its jobs, its artifacts and its changed files

_PAUSE = timedelta(seconds=1)


def priorities(repository: Repository, runs: Iterable[SeenRun]) -> Iterator[Priority]:
    heads = set(repository.pulls.filter(open=True).values_list("head_sha", flat=True))
    for run in runs:
        facts = run.facts
        is_trunk = facts["event"] == "merge_group" or (
            facts["event"] in ("push", "schedule") and facts["branch"] == repository.default_branch
        )
        is_first = is_trunk or (facts["event"] in ("push", "pull_request") and facts["sha"] in heads)
        if run.live:
            yield Priority.FRESH
        elif run.state == SeenRun.State.OUTLINED:
            yield Priority.BACKFILL_LOGS if is_first else Priority.BACKFILL_REST_LOGS
        else:
            yield Priority.BACKFILL if is_first else Priority.BACKFILL_REST


def wait_for_listing(repository: Repository, work: Work) -> None:
    """The rest must not spend the quota while runs that come before it are still being found."""
    if work.priority > Priority.BACKFILL and is_listing(repository):
        until = timezone.now() + _PAUSE
        rest = repository.work.filter(kind=RUN, priority__gt=Priority.BACKFILL, owner="", not_before__lt=until)
        rest.update(not_before=until)
        raise Postponed(until, "")


def is_listing(repository: Repository) -> bool:
    pages = [str(pk) for pk in repository.run_pages.filter(backfill=True).values_list("pk", flat=True)]
    return repository.work.filter(kind=PAGE, key__in=pages, faults=0, error="").exists()


def put_off_logs(repository: Repository, work: Work, run: SeenRun) -> Postponed:
    """The work keeps its row, so that logs too are read newest first."""
    [priority] = priorities(repository, [run])
    Work.objects.filter(pk=work.pk, priority=work.priority).update(priority=priority)
    return Postponed(timezone.now(), "")
