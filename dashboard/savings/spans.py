"""A job as a stretch of time."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from datetime import UTC, datetime
from typing import NamedTuple, TypeVar

from ingest.schema.conclusions import ended_well

K = TypeVar("K", bound=Hashable)


class JobSpan(NamedTuple):
    """One job in time. Instants are Unix seconds."""

    id: int
    stream: int
    name: int
    workflow: str
    key: str
    attempt: int
    sha: str
    pull: int | None
    event: str
    runner: str
    conclusion: str
    failures: int
    queued: float | None
    length: float
    start: float

    @property
    def run(self) -> tuple[str, str]:
        return self.workflow, self.key

    @property
    def created(self) -> float:
        return self.start - (self.queued or 0)

    @property
    def end(self) -> float:
        return self.start + self.length

    @property
    def green(self) -> bool:
        return ended_well(self.conclusion) if self.conclusion else not self.failures


def grouped(jobs: Iterable[JobSpan], key: Callable[[JobSpan], K]) -> dict[K, list[JobSpan]]:
    groups = defaultdict(list)
    for job in jobs:
        groups[key(job)].append(job)
    return dict(groups)


def instant(seconds: float) -> datetime:
    return datetime.fromtimestamp(seconds, UTC)
