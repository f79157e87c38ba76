"""A merge queue waits for each required check on a commit of its own. The pull request passed ours to get in."""

from contextlib import suppress
from datetime import timedelta

from django.utils import timezone

from dashboard.bot.checks import Check, write_check
from dashboard.bot.scheduling import is_on
from ingest.github.api.client import Client, connect
from ingest.github.api.credentials import has_credentials
from ingest.github.api.errors import UNANSWERED, RejectedError
from ingest.models import Work
from ingest.schema.records import MERGE_QUEUE_PREFIX

WAITS_AT_MOST = timedelta(days=1)
TITLE = "Judged on the pull request, not in the merge queue"


def let_through(work: Work) -> None:
    repository = work.repository
    assert repository
    if not is_on(repository) or not has_credentials():
        return
    passed = repository.queue_passes
    passed.filter(written_at__lt=timezone.now() - 2 * WAITS_AT_MOST).delete()
    with connect(repository) as github:
        for sha in sorted(_queued(github) - set(passed.values_list("sha", flat=True))):
            with suppress(RejectedError):  # it has left the queue, and is gone
                if not write_check(github, Check(sha, "success", TITLE, None), f"{TITLE}."):
                    return
            passed.get_or_create(sha=sha)


def _queued(github: Client) -> set[str]:
    """Its branches tell even where no workflow runs on them, and its runs even where branches may not be listed."""
    repository = github.repository
    runs = repository.seen_runs.filter(created_at__gt=timezone.now() - WAITS_AT_MOST, facts__event="merge_group")
    shas = {facts["sha"] for facts in runs.values_list("facts", flat=True)}
    shas -= set(repository.commits.filter(sha__in=shas).values_list("sha", flat=True))  # they have landed
    with suppress(*UNANSWERED):
        refs = github.rechecking().get(f"git/matching-refs/heads/{MERGE_QUEUE_PREFIX.rstrip('/')}")
        shas |= {ref["object"]["sha"] for ref in refs if ref["ref"].startswith(f"refs/heads/{MERGE_QUEUE_PREFIX}")}
    return shas
