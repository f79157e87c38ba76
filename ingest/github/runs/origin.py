"""Where a run belongs: its branch, its pull request, and the commit that it was really built on."""

import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cached_property

from ingest.github.api.client import Client
from ingest.github.api.credentials import has_credentials
from ingest.github.api.errors import REFUSED, UNANSWERED
from ingest.github.api.payloads import ListedJob, RunFacts, seconds_between, stamp
from ingest.github.api.sessions import optional
from ingest.github.discover.branches import find_earlier_rename, name_now
from ingest.github.discover.commits import WITHOUT_ANCESTRY, is_known, read_branch
from ingest.github.runs import changes
from ingest.github.runs.pulls import pull_numbered, pull_of
from ingest.models import PullRequest, SeenRun, SyncState
from ingest.schema.records import MERGE_QUEUE_PREFIX, JobRecord, mirrored_pull
from ingest.schema.results import Results
from ingest.work import PassingError

_QUEUED = re.compile(rf"{MERGE_QUEUE_PREFIX}(?P<base>.+)/pr-(?P<pull>\d{{1,9}})-(?P<parent>[0-9a-f]+)")
_BUILD_A_BRANCH = ("push", "schedule")
_BUILD_THE_PULL = ("push", "pull_request", "pull_request_review", "pull_request_review_comment")


class Placement:
    def __init__(self, github: Client, seen: SeenRun, *, is_patient: bool) -> None:
        """Once patience ends, a run whose pull request cannot be looked up is stored without, and leaves a fault."""
        self._is_patient = is_patient or seen.state not in SeenRun.UNREAD
        self.faults: list[Exception] = []
        self._github, self._seen, self._repository = github, seen, github.repository
        self._run = run = RunFacts(**seen.facts)
        self._branch, self._base_branch = run.branch, ""
        self._number: int | None = None
        self._pull: PullRequest | None = None
        self._merged_into: str | None = None
        self._branches_read: set[str] = set()
        self._asked_for_files = False
        self._files: list[str] | None = None
        self.warnings: list[str] = []
        if run.event.startswith("pull_request"):
            self._find_pull()
        elif run.event == "merge_group" and run.branch.startswith(MERGE_QUEUE_PREFIX):
            self._place_in_queue()
        elif not run.fork and (number := mirrored_pull(run.branch)):
            self._follow_mirror(number)
        elif not run.fork:
            self._place_on_branch()

    def record(self, job: ListedJob, results: Results) -> JobRecord:
        run = self._run
        return JobRecord(
            repo=self._repository.name,
            sha=run.sha,
            job=job.name,
            workflow=run.workflow,
            run=self._seen.github_id,
            attempt=job.attempt,
            event=run.event,
            branch=self._branch,
            pull=self._number,
            base_branch=self._base_branch,
            fork=run.fork,
            job_id=job.id,
            started=job.started or job.created or self._seen.created_at,
            seconds=seconds_between(job.started, job.ended) if job.ran else None,
            queued_seconds=seconds_between(job.created, job.started) if job.ran else None,
            conclusion=job.conclusion,
            runner=job.runner,
            results=results,
        )

    def _now(self, branch: str) -> str:
        return name_now(self._repository, branch, self._seen.created_at)

    def _place_on_branch(self) -> None:
        is_history = self._run.event in _BUILD_A_BRANCH
        if is_history and self._now(self._branch) != self._repository.default_branch:
            find_earlier_rename(self._github, self._seen)
        self._branch = self._now(self._branch)
        if is_history and self._is_trunk(self._branch):
            self._learn(self._run.sha, self._branch)

    @contextmanager
    def _doing_without(self) -> Iterator[None]:
        try:
            with suppress(*REFUSED):
                yield
        except PassingError as fault:
            if self._is_patient:
                raise
            self.faults.append(fault)

    def _find_pull(self) -> None:
        with self._doing_without():
            self._pull = pull_of(self._github, self._run, self._seen.created_at, live=self._seen.live)
        if self._pull:
            self._number, self._base_branch = self._pull.number, self._now(self._pull.base_branch)
        else:
            self.warnings.append(f"No pull request was found for the branch {self._run.branch}, so it is not judged.")

    def _follow_mirror(self, number: int) -> None:
        self._number = number
        with self._doing_without():
            self._pull = pull_numbered(self._github, number, self._run.sha, live=self._seen.live)
        self._base_branch = self._now(self._pull.base_branch) if self._pull else self._repository.default_branch

    def _place_in_queue(self) -> None:
        """If it has yet to land, a later poll moves it to its base branch."""
        branch = self._run.branch
        queued = _QUEUED.fullmatch(branch)
        base = queued["base"] if queued else branch.removeprefix(MERGE_QUEUE_PREFIX).rsplit("/", 1)[0]
        self._base_branch = self._now(base)
        self._learn(self._run.sha, self._base_branch)
        if is_known(self._repository, self._run.sha):
            self._branch = self._base_branch
        elif queued:
            self._number = int(queued["pull"])

    def _is_trunk(self, branch: str) -> bool:
        """Ancestry is worth its requests only on branches that pull requests are judged against."""
        return branch == self._repository.default_branch or self._repository.pulls.filter(base_branch=branch).exists()

    def _learn(self, sha: str, branch: str) -> None:
        if branch in self._branches_read or is_known(self._repository, sha):
            return
        self._branches_read.add(branch)
        state = SyncState.objects.get(repository=self._repository)
        if "commits" not in state.warnings:
            with optional(self._repository, "commits", WITHOUT_ANCESTRY):
                read_branch(self._github, branch, state.listed_since or self._seen.created_at)

    def base_sha(self, test_merge: tuple[str, str] | None, *, has_log: bool) -> str | None:
        """A log names the test merge. A log that does not built the head itself; with no log, the merge is assumed."""
        if not self._number or self._run.event not in _BUILD_THE_PULL:
            return None
        if test_merge and test_merge[0] == self._run.sha:
            self._merged_into = test_merge[1]
        base = (
            self._merged_into
            or self._stored_base
            or (self._merge_base if has_log or self._run.event == "push" else self._base_tip)
            or (self._pull.base_sha if self._pull else None)
        )
        if base:
            self._learn(base, self._base_branch)
        return base

    def changed_files(self, base_sha: str | None) -> list[str] | None:
        """Only where a verdict can use them: on pull requests, and on the branches that those are judged against."""
        if not self._asked_for_files and has_credentials():
            self._asked_for_files = True
            if base_sha and self._number:
                self._files = changes.of_pull(self._github, self._number, base_sha, self._run.sha)
            elif self._run.event == "merge_group" and (queued := _QUEUED.fullmatch(self._run.branch)):
                self._files = changes.between(self._github, queued["parent"], self._run.sha)
            elif self._run.event in _BUILD_A_BRANCH and not self._run.fork and self._is_trunk(self._branch):
                self._files = changes.of_push(self._github, self._seen)
        return self._files

    @cached_property
    def _stored_base(self) -> str | None:
        """Every attempt builds the same merge, and an earlier pass may have seen a log that this one will not."""
        runs = self._repository.runs.filter(key=str(self._seen.github_id), from_github=True).exclude(base_sha="")
        return runs.values_list("base_sha", flat=True).first()

    @cached_property
    def _merge_base(self) -> str | None:
        # A branch that has since merged the head would give the head itself.
        base = self._pull.base_sha if self._pull and not self._pull.open else self._base_branch
        found = changes.compare(self._github, base, self._run.sha)
        return found.merge_base if found and found.merge_base != self._run.sha else None

    @cached_property
    def _base_tip(self) -> str | None:
        with suppress(IndexError, *UNANSWERED):
            until = stamp(self._seen.created_at)
            return str(self._github.get("commits", sha=self._base_branch, until=until, per_page=1)[0]["sha"])
        return None
