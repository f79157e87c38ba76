"""Brings one pull request's comment and check up to date. The queue gives a pull request to one worker at a time."""

import hashlib
import time
from dataclasses import dataclass, replace

from dashboard import audience
from dashboard.bot import status
from dashboard.bot.checks import Check, check_for, write_check
from dashboard.bot.comments import write_comment
from dashboard.bot.releasing import release
from dashboard.bot.running import running_jobs
from dashboard.bot.scheduling import is_on, request_publishing
from dashboard.models import BotMode, Preferences, Publication
from dashboard.reports import pull_report, to_markdown
from ingest.errors import ServiceError
from ingest.github.api import credentials
from ingest.github.api.client import Client, connect
from ingest.github.api.errors import CredentialsError
from ingest.models import Change, Repository, SyncState, Work
from ingest.schema.results import Json

GATHER_SECONDS = 2.0


@dataclass(frozen=True)
class Post:
    body: str  # empty where comments are off
    summary: str
    waits: bool
    worth_a_comment: bool
    check: Check

    @property
    def comment_digest(self) -> str:
        return _digest(self.body, self.worth_a_comment)

    @property
    def check_digest(self) -> str:
        return _digest(self.check, credentials.is_app() and self.summary)


def publish(work: Work) -> None:
    repository, number = work.repository, int(work.key.partition("/")[2])
    assert repository
    if not is_on(repository):
        for publication in repository.publications.filter(pull=number):
            release(publication)
        return
    _let_results_gather(repository, number)
    publication, _ = Publication.objects.get_or_create(repository=repository, pull=number)
    post = _compose(publication)
    if not post.check.sha or (_is_published(post, publication) and not publication.waiting_sha):
        return
    if not credentials.has_credentials():
        raise CredentialsError("The bot is on, and needs GITHUB_TOKEN or a GitHub App to write with.")
    with connect(repository) as github:
        written = _write(github, publication, post.check.sha)
    # A worker that stalled past its lease may just have overwritten a newer report.
    if written and written != _compose(publication):
        request_publishing(repository, [number])


def has_news(repository: Repository, number: int) -> bool:
    """Whether the report differs from what the bot last wrote."""
    publication = repository.publications.filter(pull=number).first() or Publication(repository=repository, pull=number)
    post = _compose(publication)
    return bool(post.check.sha) and not _is_published(post, publication)


def _let_results_gather(repository: Repository, number: int) -> None:
    """A run's jobs are judged one by one, and each would cost an edit."""
    unjudged = Change.objects.filter(job_name__repository=repository, pull=number)
    deadline = time.monotonic() + GATHER_SECONDS
    while unjudged.exists() and time.monotonic() < deadline:
        time.sleep(0.05)


def _compose(publication: Publication) -> Post:
    repository, preferences = publication.repository, Preferences.of(publication.repository)
    is_public = not repository.private or SyncState.objects.filter(repository=repository, private_on_github=False)
    with audience.reading(stranger=bool(is_public)):  # GitHub masks secrets in logs, and not in test reports.
        report = pull_report(repository, publication.pull)
    changed = any(finding["type"] != "cache-miss" for finding in report.own())
    check = check_for(report, preferences.gate())
    text = to_markdown(report)
    body = "" if preferences.bot == BotMode.OFF else text
    return Post(body, text, bool(report.running or report.unread), changed or preferences.bot == BotMode.ALWAYS, check)


def _digest(*parts: object) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()


def _is_published(post: Post, publication: Publication) -> bool:
    return (publication.comment_digest, publication.check_digest) == (post.comment_digest, post.check_digest)


def _write(github: Client, publication: Publication, sha: str) -> Post | None:
    with status.needing(status.COMMENTS, github.repository):
        pull = github.rechecking().get(f"pulls/{publication.pull}")
    is_open = pull["state"] == "open"
    if not is_open and not publication.waiting_sha:
        return None
    running = running_jobs(github.rechecking(), sha, gating=Preferences.of(github.repository).gating)
    _record(publication, running=running, waiting_sha=sha)
    post = _compose(publication)
    _record(publication, waiting_sha=sha if post.waits else "")
    try:
        if not pull.get("locked"):  # GitHub would refuse as if a permission were missing.
            _write_comment(github, publication, post, may_create=is_open and post.worth_a_comment)
    except ServiceError:  # A gate must not hang on the comment.
        _write_check(github, publication, post, pull)
        raise
    _write_check(github, publication, post, pull)
    return post


def _write_comment(github: Client, publication: Publication, post: Post, *, may_create: bool) -> None:
    if publication.comment_digest == post.comment_digest:
        return
    if not post.body:
        _record(publication, comment_digest=post.comment_digest)
        return
    _record(publication, comment_digest="")  # Until GitHub answers, the comment may hold either text.
    with status.needing(status.COMMENTS, github.repository):
        author = write_comment(github, publication.pull, post.body, publication.author, may_create=may_create)
    _record(publication, comment_digest=post.comment_digest, author=author)
    if author:
        status.note_granted(status.COMMENTS, github.repository)


def _write_check(github: Client, publication: Publication, post: Post, pull: Json) -> None:
    if publication.check_digest == post.check_digest:
        return
    check = post.check
    if check.sha == pull.get("merge_commit_sha"):  # An upload named the test merge, where no one would see a mark.
        check = replace(check, sha=pull["head"]["sha"])
    held = check.sha if check.state in ("failure", "pending") else ""
    _record(publication, check_digest="", held_sha=held or publication.held_sha)
    if write_check(github, check, post.summary):
        _record(publication, check_digest=post.check_digest, held_sha=held)


def _record(publication: Publication, **facts: object) -> None:
    for name, value in facts.items():
        setattr(publication, name, value)
    publication.save(update_fields=list(facts))
