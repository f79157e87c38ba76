"""Finds a run's pull request. The run's own list will not do: it is empty for forks, and once a pull request closes."""

from datetime import datetime, timedelta
from itertools import islice

from ingest.github.api.client import Client
from ingest.github.api.errors import NotFoundError
from ingest.github.api.payloads import RunFacts
from ingest.github.api.sessions import keep_etag, known_etag
from ingest.github.discover.pull_rows import store_pulls
from ingest.models import PullRequest, SyncState
from ingest.schema.records import as_instant

MAX_PAGES = 20  # those beyond are looked up when a run needs them

_SLACK = timedelta(minutes=1)  # a run is created a moment after its event


def read_recent_pulls(github: Client, state: SyncState, back_to: datetime | None) -> None:
    """Those updated since the last look, or since `back_to`: a request for each 100, in place of one for each run."""
    repository = github.repository
    until = back_to or state.pulls_until or state.listed_since
    query = {"state": "all", "sort": "updated", "direction": "desc"}
    first = None
    pages = github.pages("pulls", query, "" if back_to else known_etag(repository, "pulls"))
    for page in islice(pages, MAX_PAGES):
        first = first or page
        store_pulls(repository, page.body)
        if not page.body or not until or as_instant(page.body[-1]["updated_at"]) < until:
            break
    if first:
        latest = as_instant(first.body[0]["updated_at"]) if first.body else None
        SyncState.objects.filter(pk=state.pk).update(pulls_until=latest)
        keep_etag(repository, "pulls", first.etag)


def pull_numbered(github: Client, number: int, sha: str, *, live: bool) -> PullRequest | None:
    rows = github.repository.pulls.filter(number=number)
    if (known := rows.first()) and (known.head_sha == sha or not live):
        return known
    try:
        store_pulls(github.repository, [github.get(f"pulls/{number}")])
    except NotFoundError:
        return None
    return rows.first()


def pull_of(github: Client, run: RunFacts, created: datetime, *, live: bool) -> PullRequest | None:
    """A branch's name may serve several pull requests over time, so the commit and the date choose among them."""
    namesakes = github.repository.pulls.filter(head_branch=run.branch).order_by("-number")
    if run.head_owner:
        namesakes = namesakes.filter(head_owner__iexact=run.head_owner)
    open_then = [pull for pull in namesakes if _was_open(pull, created)]
    if exact := _at_commit(open_then, run.sha):
        return _likeliest(github, exact)
    if run.head_owner and not live and len(namesakes) == len(open_then) == 1:
        return open_then[0]
    if not run.head_owner:
        return _likeliest(github, _at_commit(list(namesakes), run.sha))
    store_pulls(github.repository, list(github.items("pulls", state="all", head=f"{run.head_owner}:{run.branch}")))
    return _choose(github, list(namesakes.all()), run.sha, created)


def _choose(github: Client, pulls: list[PullRequest], sha: str, created: datetime) -> PullRequest | None:
    if len(pulls) == 1:
        return pulls[0]
    open_then = [pull for pull in pulls if _was_open(pull, created)]
    return _likeliest(
        github,
        _at_commit(open_then, sha)
        or [pull for pull in open_then if _holds(github, pull, sha)]
        or _at_commit(pulls, sha)
        or (open_then if len(open_then) == 1 else []),  # the commit has since been force-pushed away
    )


def _likeliest(github: Client, pulls: list[PullRequest]) -> PullRequest | None:
    """One branch can be proposed to several bases at once, and nothing in a run says which it was for."""
    return min(pulls, key=lambda pull: pull.base_branch != github.repository.default_branch, default=None)


def _at_commit(pulls: list[PullRequest], sha: str) -> list[PullRequest]:
    return [pull for pull in pulls if pull.head_sha == sha]


def _holds(github: Client, pull: PullRequest, sha: str) -> bool:
    return any(commit["sha"] == sha for commit in github.items(f"pulls/{pull.number}/commits"))


def _was_open(pull: PullRequest, moment: datetime) -> bool:
    return (pull.created_at or moment) - _SLACK <= moment <= (pull.closed_at or moment) + _SLACK
