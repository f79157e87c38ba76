"""All that CI did for each commit, for a repository's headline figures.

This groups without pandas: the front page reads a few hundred jobs, and would take twice as long with it.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cached_property

from dashboard.queries.shared.totals import JobTotals, known_sum, last_attempts
from dashboard.queries.shared.trends import Trend

NIGHT = timedelta(hours=6)  # scheduled runs that start further apart did not wait for each other


@dataclass
class Batch:
    """The jobs that one push, or one night, set off. They are in order of run and attempt."""

    jobs: list[JobTotals]

    @cached_property
    def final(self) -> list[JobTotals]:
        return last_attempts(self.jobs)

    @property
    def last(self) -> JobTotals:
        return self.jobs[-1]

    @property
    def green(self) -> bool:
        return all(job.green for job in self.final)

    def time_to_green(self) -> float | None:
        """From the first job's queueing to the last job's end, re-runs included; None unless all ended well."""
        timed = [(job.started.timestamp(), job) for job in self.jobs if job.length is not None]
        if not timed or not self.green:
            return None
        first = min(start - (job.queued_seconds or 0) for start, job in timed)
        return max(start + (job.length or 0) for start, job in timed) - first

    def wall_seconds(self) -> float | None:
        """The slowest job's."""
        return max((job.length for job in self.final if job.length is not None), default=None)

    def hit_rate(self) -> float | None:
        lookups = sum(job.lookups for job in self.final)
        return sum(job.hits for job in self.final) / lookups if lookups else None


@dataclass
class KeyFigures:
    """Pushes and scheduled runs do different work, so the latter count only where pushes have no such figure."""

    commits: list[Batch]

    @cached_property
    def time_to_green(self) -> Trend:
        # Pushes that are all red have no time to green, and a green night is no stand-in for it.
        return Trend.of(commit.time_to_green() for commit in self._pushed or self.commits)

    @cached_property
    def compile_seconds(self) -> Trend:
        return self._trend(lambda commits: _sums(commits, lambda commit: commit.final, lambda j: j.compile_seconds))

    @cached_property
    def runner_seconds(self) -> Trend:
        return self._trend(lambda commits: _sums(commits, lambda commit: commit.jobs, lambda job: job.length))

    @cached_property
    def hit_rate(self) -> Trend:
        return self._trend(lambda commits: [commit.hit_rate() for commit in commits], is_rate=True)

    @property
    def not_green(self) -> int:
        """How many of the latest commits, in a row."""
        commits = self._pushed or self.commits
        return next((count for count, commit in enumerate(reversed(commits)) if commit.green), len(commits))

    @cached_property
    def _pushed(self) -> list[Batch]:
        return [commit for commit in self.commits if commit.last.event != "schedule"]

    def _trend(self, read: Callable[[list[Batch]], list[float | None]], is_rate: bool = False) -> Trend:
        pushed = Trend.of(read(self._pushed), is_rate)
        return pushed if pushed.values else Trend.of(read(self.commits), is_rate)


def by_commit(jobs: Iterable[JobTotals]) -> list[Batch]:
    """A commit that stands still and is built again, as every night, makes a batch each time."""
    found: dict[tuple[str, datetime | None, int], list[JobTotals]] = defaultdict(list)
    runs: dict[tuple[str, datetime | None, int], dict[str, int]] = defaultdict(dict)
    tonight = None
    for job in jobs:
        if job.event == "schedule" and (not tonight or job.position - tonight > NIGHT):
            tonight = job.position
        night = tonight if job.event == "schedule" else None
        turns = runs[job.sha, night, job.name]
        found[job.sha, night, turns.setdefault(job.key, len(turns))].append(job)
    return [*map(Batch, found.values())]


def _sums(
    commits: Sequence[Batch], jobs_of: Callable[[Batch], list[JobTotals]], read: Callable[[JobTotals], float | None]
) -> list[float | None]:
    """A job that did not finish is no speed-up: it counts as it did when it last finished."""
    last_finished: dict[int, float | None] = {}
    sums = []
    for commit in commits:
        spent: dict[int, float] = defaultdict(float)
        for job in jobs_of(commit):
            if (seconds := read(job)) is not None:
                spent[job.name] += seconds
        last_finished |= {job.name: spent.get(job.name) for job in commit.final if job.finished}
        total = known_sum(last_finished.get(name) for name in {job.name for job in commit.final})
        sums.append(total if any(job.finished for job in commit.final) else None)
    return sums
