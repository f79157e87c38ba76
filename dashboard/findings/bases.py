"""Finds what a pull request's run was built on: never a later commit."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from itertools import islice

from django.db.models import Min, QuerySet

from dashboard.analysis.windows import tiling_for
from ingest.arrange.ordering import ancestors, first_parents
from ingest.models import Repository, Role, Run

BASE_RUNS = tiling_for(0).baseline_runs
HEAD_RUNS = 10
MAX_ANCESTORS = 2000
MAX_STACK = 20


@dataclass
class Base:
    branch: str
    runs: list[Run] = field(default_factory=list)  # oldest first
    exact: bool = False
    parent_pull: int | None = None


def history_up_to(run: Run, runs: QuerySet[Run], limit: int) -> list[Run]:
    """The latest of a stream's `runs` on that run's branch, up to its last attempt."""
    return _ending_with(run, _started_by(run, runs, limit))


def _started_by(run: Run, runs: QuerySet[Run], limit: int) -> list[Run]:
    earlier = runs.filter(role=Role.HISTORY, branch=run.branch, position__lte=run.position)
    return list(earlier.reverse()[:limit])[::-1]


def _ending_with(run: Run, latest: list[Run]) -> list[Run]:
    while latest and latest[-1].key != run.key:  # Others may have started at the same instant.
        latest.pop()
    return latest


def runs_like(run: Run, runs: QuerySet[Run]) -> list[Run]:
    """A pull request's attempts and runs that built the very same code, oldest first."""
    same = runs.filter(role=Role.PULL, pull=run.pull, sha=run.sha, base_sha__in={"", run.base_sha})
    return list(same.reverse()[:HEAD_RUNS])[::-1]


class BaseFinder:
    def __init__(self, repository: Repository) -> None:
        self._repository = repository
        # Many pull requests share a base. A stream's `runs` are told apart by identity.
        self._by_commit: dict[tuple[QuerySet[Run], str], list[Run]] = {}
        self._stretches: dict[tuple[QuerySet[Run], str], list[Run]] = {}  # by branch: the last that was read
        self._built: dict[tuple[str, str], datetime | None] = {}

    def read_ahead(self, runs: QuerySet[Run], shas: Iterable[str]) -> None:
        """The runs of these base commits, in one query."""
        if unread := {sha for sha in shas if (runs, sha) not in self._by_commit}:
            self._by_commit |= {(runs, sha): [] for sha in unread}
            for run in runs.filter(sha__in=unread).exclude(role=Role.OTHER):
                self._by_commit[runs, run.sha].append(run)

    def base_of(self, head: Run, runs: QuerySet[Run], above: Sequence[int | None] = ()) -> Base:
        """`runs` are the stream's. `above` holds the pull requests that are stacked on this one."""
        branch, stack = self._base_branch(head), [*above, head.pull]

        def is_usable(run: Run) -> bool:
            return run.role == Role.HISTORY or (run.pull not in stack and len(stack) <= MAX_STACK)

        found = self._at_commit(head, branch, runs, is_usable) or self._by_time(head, branch, runs, is_usable)
        if found is None:
            return Base(branch)
        exact = found.sha == head.base_sha
        if found.role == Role.HISTORY:
            return Base(branch, self._history_up_to(found, runs), exact)
        below = self.base_of(found, runs, stack)
        return Base(branch, below.runs + runs_like(found, runs), exact, found.pull)

    def _runs_at(self, runs: QuerySet[Run], sha: str) -> list[Run]:
        self.read_ahead(runs, [sha])
        return self._by_commit[runs, sha]

    def _history_up_to(self, run: Run, runs: QuerySet[Run]) -> list[Run]:
        """Pull requests come newest first, so a stretch of twice the length serves the next ones too."""
        stretch = self._stretches.get((runs, run.branch), [])
        end = bisect_right(stretch, run.position, key=lambda other: other.position)
        if run not in reversed(stretch[:end]) or (end < BASE_RUNS and len(stretch) == 2 * BASE_RUNS):
            stretch = self._stretches[runs, run.branch] = _started_by(run, runs, 2 * BASE_RUNS)
            end = len(stretch)
        return _ending_with(run, stretch[:end][-BASE_RUNS:])

    @cached_property
    def _parent_of(self) -> dict[str, str]:
        return first_parents(self._repository)

    @cached_property
    def _stated_bases(self) -> dict[int, str]:
        """Of the pull requests that do not go into the default branch."""
        pulls = self._repository.pulls.exclude(base_branch__in=["", self._repository.default_branch])
        return dict(pulls.values_list("number", "base_branch"))

    def _base_branch(self, head: Run) -> str:
        return head.base_branch or self._stated_bases.get(head.pull or 0) or self._repository.default_branch

    def _lineage(self, sha: str) -> list[str]:
        return list(islice(ancestors(sha, self._parent_of), MAX_ANCESTORS))

    def _at_commit(self, head: Run, branch: str, runs: QuerySet[Run], is_usable: Callable[[Run], bool]) -> Run | None:
        """A run of the base commit, or of its nearest measured ancestor."""
        if not head.base_sha:
            return None
        found = list(filter(is_usable, self._runs_at(runs, head.base_sha)))
        if not found and (lineage := self._lineage(head.base_sha)[1:]):
            measured = set(runs.filter(sha__in=lineage).values_list("sha", flat=True))
            at_each = (list(filter(is_usable, self._runs_at(runs, sha))) for sha in lineage if sha in measured)
            found = next(filter(None, at_each), [])
        best = min((self._remoteness(run, branch) for run in found), default=0)
        found = [run for run in found if self._remoteness(run, branch) == best]
        # A nightly job goes on building one commit while its dependencies move.
        earlier = [run for run in found if run.position <= head.position]
        return earlier[-1] if earlier else next(iter(found), None)

    def _remoteness(self, run: Run, branch: str) -> int:
        """One commit may have run in several places. Those with the fitting history come first."""
        if run.role == Role.PULL:
            return 1 if run.branch == branch and not run.fork else 4
        if run.branch == self._repository.default_branch:
            return 0 if run.branch == branch else 3
        return 2 if run.branch == branch else 5

    def _by_time(self, head: Run, branch: str, runs: QuerySet[Run], is_usable: Callable[[Run], bool]) -> Run | None:
        """Where ancestry gives out: the latest run that is not known to be of a later commit."""
        candidates = runs.filter(branch=branch, fork=False, position__lte=head.position).exclude(role=Role.OTHER)
        if branch == self._repository.default_branch:
            candidates = candidates.filter(role=Role.HISTORY)
        if not head.base_sha:
            return next(filter(is_usable, candidates.reverse().iterator(10)), None)
        lineage = self._lineage(head.base_sha)
        if built := self._first_built(head.base_sha, branch):
            candidates = candidates.filter(position__lte=built)
        later = self._descendants(lineage[-1])
        return next((run for run in candidates.reverse().iterator(10) if run.sha not in later and is_usable(run)), None)

    def _first_built(self, sha: str, branch: str) -> datetime | None:
        """The position of the earliest run of that commit or an ancestor, in any job."""
        if (sha, branch) not in self._built:
            runs = self._repository.runs.filter(sha__in=self._lineage(sha), branch=branch)
            self._built[sha, branch] = runs.aggregate(first=Min("position"))["first"]
        return self._built[sha, branch]

    def _descendants(self, sha: str) -> set[str]:
        children = defaultdict(list)
        for child, parent in self._parent_of.items():
            children[parent].append(child)
        found, waiting = set(), [sha]
        while waiting:
            found.add(commit := waiting.pop())
            waiting += children.pop(commit, [])
        return found
