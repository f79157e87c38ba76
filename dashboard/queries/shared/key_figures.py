"""A repository's headline figures, commit by commit.

This groups without pandas: the front page reads a few hundred jobs, and would take twice as long with it.
"""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

from dashboard.facts.commits import Batch
from dashboard.facts.jobs import JobTotals, known_sum
from dashboard.queries.shared.trends import Trend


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
    def cold_build(self) -> Trend:
        return self._trend(lambda commits: _sums(commits, lambda commit: commit.final, lambda j: j.cold_build)).exact

    @cached_property
    def runner_seconds(self) -> Trend:
        return self._trend(lambda commits: _sums(commits, lambda commit: commit.jobs, lambda job: job.seconds))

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
