"""One look at a repository. With nothing new, every request is conditional and free."""

from datetime import timedelta

from django.utils import timezone

from ingest.github.api.client import Client, connect
from ingest.github.api.credentials import has_credentials
from ingest.github.api.errors import NotFoundError
from ingest.github.api.sessions import optional
from ingest.github.discover import identity, listing, plain_list
from ingest.github.discover.branches import follow_renames
from ingest.github.discover.caches import read_caches
from ingest.github.discover.commits import WITHOUT_ANCESTRY, follow_branches
from ingest.github.discover.finished_runs import pick_up_leftovers
from ingest.github.discover.privacy import hide
from ingest.github.discover.tracking import DEFAULT_DAYS
from ingest.github.runs.pulls import read_recent_pulls
from ingest.models import SyncState, Work


def poll(work: Work) -> None:
    """`thorough` in the payload looks at every run that could have changed, where a routine poll takes them in turn."""
    repository = work.repository
    if not repository or not repository.tracked:
        return
    try:
        with connect(repository) as github:
            if identity.refresh(github):
                _look(github, thorough=work.payload.get("thorough", False))
    except NotFoundError:
        if repository.github_id:  # This is how turning private looks to credentials that lose access by it.
            hide(repository)
        raise


def _look(github: Client, *, thorough: bool) -> None:
    repository, now = github.repository, timezone.now()
    state = SyncState.objects.select_related("repository").get(repository=repository)
    since = state.wanted_since or state.listed_since or now.replace(microsecond=0) - timedelta(days=DEFAULT_DAYS)
    widening = state.listed_since is None or since < state.listed_since
    follow_renames(github)
    with optional(repository, "pulls", "Runs cannot be tied to their pull requests."):
        read_recent_pulls(github, state, since if widening or "pulls" in state.warnings else None)
    with optional(repository, "commits", WITHOUT_ANCESTRY):
        follow_branches(github, since, deep=widening or "commits" in state.warnings)
    with optional(repository, "runs", "Runs that GitHub's search by date leaves out may be missed."):
        plain_list.read_newest(github, state, since, widening=widening or "runs" in state.warnings)
    if widening:
        listing.lay_out_backfill(state, since)
    listing.request_pages(repository, old_pages=None if thorough else listing.OLD_PAGES_PER_POLL)
    pick_up_leftovers(repository)
    if has_credentials():
        with optional(repository, "caches", "The Actions cache cannot be listed."):
            read_caches(github, thorough=thorough)
    SyncState.objects.filter(pk=state.pk).update(polled_at=now)
