"""All that CI did for each commit, and how long people waited for it to turn green."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import timedelta
from functools import cached_property

from dashboard.facts.jobs import JobTotals, last_attempts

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

    def wait(self) -> float:
        """While one of its jobs was queued or running, so not the hours before a re-run."""
        return covered((job.created, job.end) for job in self.jobs if job.seconds is not None)

    def time_to_green(self) -> float | None:
        return self.wait() if self.green and any(job.seconds is not None for job in self.jobs) else None

    def wall_seconds(self) -> float | None:
        """The slowest job's."""
        return max((job.seconds for job in self.final if job.seconds is not None), default=None)

    def hit_rate(self) -> float | None:
        lookups = sum(job.lookups for job in self.final)
        return sum(job.hits for job in self.final) / lookups if lookups else None


def by_commit(jobs: Iterable[JobTotals]) -> list[Batch]:
    """A commit that stands still and is built again, as every night, makes a batch each time."""
    found: dict[tuple[object, ...], list[JobTotals]] = defaultdict(list)
    runs: dict[tuple[object, ...], dict[str, int]] = defaultdict(dict)
    tonight = None
    for job in jobs:
        if job.event == "schedule" and (not tonight or job.position - tonight > NIGHT):
            tonight = job.position
        night = tonight if job.event == "schedule" else None
        turns = runs[job.sha, job.pull, night, job.name]
        found[job.sha, job.pull, night, turns.setdefault(job.key, len(turns))].append(job)
    return [*map(Batch, found.values())]


def covered(stretches: Iterable[tuple[float, float]]) -> float:
    """The time that lies in at least one of them."""
    total = reached = 0.0
    for start, end in sorted(stretches):
        total += max(end - max(start, reached), 0)
        reached = max(reached, end)
    return total
