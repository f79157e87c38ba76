"""What analysis reads: one stream's runs, oldest first, as matrices of points × items."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import cached_property
from typing import Any

import numpy as np
import numpy.typing as npt

from dashboard.analysis.stats.robust import Mask
from ingest.schema.catalogue import Ids
from ingest.schema.columns import OUTCOME_CODES, at_level
from ingest.schema.conclusions import ended_well
from ingest.schema.include_graph import IncludeGraph
from ingest.schema.kinds import KINDS, Level, summed_level
from ingest.schema.results import FAILING_OUTCOMES, Cache, Json

Matrix = npt.NDArray[np.float32]

ABSENT = -1
FAILING_CODES = [OUTCOME_CODES[outcome] for outcome in FAILING_OUTCOMES]
# Cached properties that a part of a history takes over, since each costs a walk over all jobs.
_JOB_TABLES, _IN_ANY_JOB = ("has_job", "ended_badly", "wall_seconds"), ("has_cache_records", "has_environments")


@dataclass
class JobFacts:
    """One job of a point. A sharded stream has several to a point."""

    name: str
    shard: int | None = None
    seconds: float | None = None
    conclusion: str = ""
    runner: str = ""  # its labels
    caches: list[Cache] = field(default_factory=list)
    environment: dict[str, str] = field(default_factory=dict)
    id: int = 0
    cache_hits: int | None = None  # this and the next: the totals of its items' counters, or else of its caches'
    cache_misses: int | None = None
    formats: frozenset[str] = frozenset()  # the readers that found something

    @property
    def ended_well(self) -> bool:
        return ended_well(self.conclusion)


@dataclass
class Point:
    """One attempt of one run. A partial re-run holds only the jobs that ran again."""

    id: int
    sha: str
    started: datetime
    jobs: list[JobFacts]
    run: int | None = None
    attempt: int = 1
    event: str = "push"
    branch: str = ""
    pull: int | None = None
    changed_files: list[str] | None = None  # None when unknown
    fork: bool = False
    read_graph: Callable[[], IncludeGraph | None] | None = field(default=None, compare=False)  # who includes whom
    accepted: bool = False  # a maintainer accepted what this pull request costs the job


@dataclass
class History:
    """Repeats of an item within a point are summed. `numbers` has only the fields that some point measured."""

    points: list[Point]
    items: Ids
    names: list[str]  # as the latest point that has the item names it
    kinds: npt.NDArray[np.uint8]  # positions in KINDS
    params: list[dict[str, str] | None]
    job: npt.NDArray[np.int16]  # which of the point's jobs ran the item, or ABSENT
    outcomes: npt.NDArray[np.uint8]  # OUTCOME_CODES; of repeats, the worst
    flaky: Mask  # both failed and passed within the point
    numbers: dict[str, Matrix]
    details: dict[tuple[int, int], Json]  # by point and column
    texts: dict[str, npt.NDArray[np.object_]] = field(default_factory=dict)  # each unit's compiler and flags, or None

    def number(self, name: str) -> Matrix:
        """A field of `Measurement`, with NaN where it was not measured. Do not write to it."""
        measured = self.numbers.get(name)
        return self._unmeasured if measured is None else measured

    @cached_property
    def _unmeasured(self) -> Matrix:
        return np.broadcast_to(np.float32("nan"), self.job.shape)

    def cost(self) -> Matrix:
        """Seconds; compile seconds where that is all there is, as for a benchmark's model."""
        seconds = self.number("seconds")
        if "compile_seconds" not in self.numbers:
            return seconds
        return np.where(np.isnan(seconds), self.numbers["compile_seconds"], seconds)

    def present(self) -> Mask:
        present: Mask = self.job != ABSENT
        return present

    def failing(self) -> Mask:
        return np.isin(self.outcomes, FAILING_CODES)

    def of_kind(self, kind: str) -> Mask:
        mask: Mask = self.kinds == KINDS.index(kind)
        return mask

    def summed(self) -> Mask:
        """The items that add up to the job's item time."""
        return self.at_level(summed_level(KINDS[code] for code in np.flatnonzero(np.bincount(self.kinds))))

    def at_level(self, level: Level) -> Mask:
        """Do not write to it."""
        return self._levels[level]

    @cached_property
    def _levels(self) -> dict[Level, Mask]:
        return {level: at_level(self.kinds, level) for level in Level}

    @cached_property
    def counted(self) -> Mask:
        """The items whose times are judged. Steps hold the other items' time, so they count only where neither most
        runs nor the latest have finer ones."""
        steps, fine = self.at_level(Level.STEP), self.at_level(Level.FINE)
        if not (fine.any() and steps.any()):
            return steps | fine
        timed = ~np.isnan(self.cost())
        has_fine = np.logical_or.reduce(timed & fine, axis=1)
        comparable = has_fine[-1] and has_fine.sum() > 1
        return fine if comparable or 2 * has_fine.sum() > timed.any(axis=1).sum() else steps

    @cached_property
    def counts_fine_items(self) -> bool:
        """Tests, units or models, and not steps alone."""
        return bool((self.counted & self.at_level(Level.FINE)).any())

    def job_table(self, read: Callable[[JobFacts], float | None]) -> Matrix:
        """A fact of each job, as points × jobs; NaN for None, and where a point has fewer jobs."""
        table = np.full(self.has_job.shape, np.nan, np.float32)
        table[self.has_job] = np.array(list(map(read, self.all_jobs)), np.float32)
        return table

    @cached_property
    def all_jobs(self) -> list[JobFacts]:
        return [job for point in self.points for job in point.jobs]

    @cached_property
    def has_job(self) -> Mask:
        """Points × jobs: false where a point has fewer jobs."""
        counts = [len(point.jobs) for point in self.points]
        return np.arange(max(counts, default=1) or 1) < np.array(counts, np.intp)[:, None]

    @cached_property
    def ended_badly(self) -> Mask:
        """Points × jobs."""
        mask = np.zeros_like(self.has_job)
        mask[self.has_job] = [not ended_well(job.conclusion) for job in self.all_jobs]
        return mask

    @cached_property
    def wall_seconds(self) -> npt.NDArray[np.float64]:
        """Points × jobs; NaN for a job with no wall time, and 0 where a point has fewer jobs."""
        table = np.zeros(self.has_job.shape)
        table[self.has_job] = [job.seconds or np.nan for job in self.all_jobs]
        return table

    @cached_property
    def summed_wall_seconds(self) -> npt.NDArray[np.float64]:
        """For each point; NaN unless all its jobs have one."""
        return np.where(self.has_job[:, 0], np.add.reduce(self.wall_seconds, axis=1), np.nan)

    @cached_property
    def has_wall_times(self) -> bool:
        """Whether the latest point and some other do. An upload may have none."""
        timed, starts = ~np.isnan(np.add.reduce(self.wall_seconds, axis=1)), self.run_starts()
        return bool(timed[-1] and (len(starts) == 1 or timed[: starts[-1]].any()))

    @cached_property
    def has_cache_records(self) -> bool:
        return any(job.caches or job.cache_hits or job.cache_misses for job in self.all_jobs)

    @cached_property
    def has_environments(self) -> bool:
        return any(job.environment for job in self.all_jobs)

    def run_starts(self) -> npt.NDArray[np.intp]:
        """The first point of each run. The attempts of a run are neighbours. Do not write to it."""
        return self._run_starts

    @cached_property
    def _run_starts(self) -> npt.NDArray[np.intp]:
        runs = [point.run for point in self.points]
        return np.array(
            [row for row, run in enumerate(runs) if not row or run is None or run != runs[row - 1]], np.intp
        )

    def with_new_run_at(self, head: int) -> History:
        """The points from `head` on as the attempts of one run, whatever their numbers say."""
        taken = {point.run for point in self.points[head - 1 : head]}
        run = self.points[head].run
        run = -1 if run is None or run in taken else run
        if all(point.run == run for point in self.points[head:]):
            return self
        return replace(self, points=self.points[:head] + [replace(point, run=run) for point in self.points[head:]])

    def take_points(self, rows: Sequence[int]) -> History:
        index, moved = np.array(rows, np.intp), {old: new for new, old in enumerate(rows)} if self.details else {}
        taken = History(
            [self.points[row] for row in rows],
            self.items,
            self.names,
            self.kinds,
            self.params,
            self.job.take(index, 0),
            self.outcomes.take(index, 0),
            self.flaky.take(index, 0),
            {name: values.take(index, 0) for name, values in self.numbers.items()},
            {(moved[row], column): value for (row, column), value in self.details.items() if row in moved},
            {name: values.take(index, 0) for name, values in self.texts.items()},
        )
        if self.has_job.shape[1] == 1:  # else the tables may be narrower now
            vars(taken).update({name: getattr(self, name).take(index, 0) for name in _JOB_TABLES})
        vars(taken).update({name: False for name in _IN_ANY_JOB if not getattr(self, name)})
        return taken

    def stretch(self, rows: Sequence[int]) -> History:
        """These points, with only the items and the fields that they measured."""
        taken = self.take_points(rows)
        if len(taken.numbers) > 1 or taken.texts:
            taken.numbers = {name: values for name, values in taken.numbers.items() if not np.isnan(values).all()}
            taken.texts = {name: values for name, values in taken.texts.items() if values.any()}
        columns = (np.maximum.reduce(taken.job, initial=ABSENT) != ABSENT).nonzero()[0]
        return taken if len(columns) == len(self.items) else taken.take_items(columns.tolist())

    def take_items(self, columns: Sequence[int]) -> History:
        index, moved = np.array(columns, np.intp), {old: new for new, old in enumerate(columns)}
        taken = History(
            self.points,
            self.items[index],
            [self.names[column] for column in columns],
            self.kinds[index],
            [self.params[column] for column in columns],
            self.job.take(index, 1),
            self.outcomes.take(index, 1),
            self.flaky.take(index, 1),
            {name: values.take(index, 1) for name, values in self.numbers.items()},
            {(row, moved[column]): value for (row, column), value in self.details.items() if column in moved},
            {name: values.take(index, 1) for name, values in self.texts.items()},
        )
        vars(taken).update({name: vars(self)[name] for name in vars(self).keys() & {*_JOB_TABLES, *_IN_ANY_JOB}})
        return taken


def by_item(table: npt.NDArray[Any], job: npt.NDArray[np.int16]) -> npt.NDArray[Any]:
    """Gives each item the entry of the job that ran it, from a table of points × jobs. Do not write to it."""
    return np.broadcast_to(table, job.shape) if table.shape[1] == 1 else np.take_along_axis(table, job, 1)
