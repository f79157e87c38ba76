"""What analysis reads: one stream's runs, oldest first, as matrices of points × items."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import cached_property
from typing import Any

import numpy as np
import numpy.typing as npt

from dashboard.analysis.model.one_offs import without_one_offs
from dashboard.analysis.stats.robust import Mask
from ingest.schema.catalogue import Catalogue, Ids
from ingest.schema.columns import NO_OUTCOME, OUTCOME_CODES, Columns, at_level
from ingest.schema.conclusions import ended_well
from ingest.schema.include_graph import IncludeGraph
from ingest.schema.kinds import KINDS, Level, summed_level
from ingest.schema.metrics import METRICS, Repeats
from ingest.schema.results import FAILING_OUTCOMES, Cache, Json

Matrix = npt.NDArray[np.float32]

ABSENT = -1
FILLED_AT_ONCE = 20_000  # measurements: small jobs share the cost of each call to numpy
FAILING_CODES = [OUTCOME_CODES[outcome] for outcome in FAILING_OUTCOMES]
# When a name repeats in one run, the outcome latest in this list stands for all.
_SEVERITY = np.array(
    [OUTCOME_CODES[name] for name in (None, "skipped", "xfailed", "xpassed", "passed", *FAILING_OUTCOMES)], np.uint8
)
_EXTREMES: dict[Repeats, np.ufunc] = {Repeats.LEAST: np.fmin, Repeats.MOST: np.fmax}
_COUNTERS = {"cache_hits", "cache_misses"}
_SEVERITY_OF = np.argsort(_SEVERITY).astype(np.uint8)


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
        return self.numbers.get(name, self._unmeasured)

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
        return at_level(self.kinds, level)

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
        counts = np.array([len(point.jobs) for point in self.points], np.intp)
        return np.arange(counts.max(initial=1)) < counts[:, None]

    @cached_property
    def ended_badly(self) -> Mask:
        """Points × jobs."""
        mask: Mask = self.job_table(lambda job: ended_well(job.conclusion)) == 0
        return mask

    @cached_property
    def wall_seconds(self) -> npt.NDArray[np.float64]:
        """Points × jobs; 0 where there is no wall time."""
        table = np.zeros(self.has_job.shape)
        table[self.has_job] = [job.seconds or 0 for job in self.all_jobs]
        return table

    @cached_property
    def has_cache_records(self) -> bool:
        return any(job.caches or job.cache_hits or job.cache_misses for job in self.all_jobs)

    def run_starts(self) -> npt.NDArray[np.intp]:
        """The first point of each run. The attempts of a run are neighbours. Do not write to it."""
        return self._run_starts

    @cached_property
    def _run_starts(self) -> npt.NDArray[np.intp]:
        runs = [point.run for point in self.points]
        return np.flatnonzero([not row or run is None or run != runs[row - 1] for row, run in enumerate(runs)])

    def with_new_run_at(self, head: int) -> History:
        """The points from `head` on as the attempts of one run, whatever their numbers say."""
        taken = {point.run for point in self.points[head - 1 : head]}
        run = self.points[head].run
        run = -1 if run is None or run in taken else run
        return replace(self, points=self.points[:head] + [replace(point, run=run) for point in self.points[head:]])

    def take_points(self, rows: Sequence[int]) -> History:
        index, moved = np.array(rows, np.intp), {old: new for new, old in enumerate(rows)}
        return History(
            [self.points[row] for row in rows],
            self.items,
            self.names,
            self.kinds,
            self.params,
            self.job[index],
            self.outcomes[index],
            self.flaky[index],
            {name: values[index] for name, values in self.numbers.items()},
            {(moved[row], column): value for (row, column), value in self.details.items() if row in moved},
            {name: values[index] for name, values in self.texts.items()},
        )

    def take_items(self, columns: Sequence[int]) -> History:
        index, moved = np.array(columns, np.intp), {old: new for new, old in enumerate(columns)}
        return History(
            self.points,
            self.items[index],
            [self.names[column] for column in columns],
            self.kinds[index],
            [self.params[column] for column in columns],
            self.job[:, index],
            self.outcomes[:, index],
            self.flaky[:, index],
            {name: values[:, index] for name, values in self.numbers.items()},
            {(row, moved[column]): value for (row, column), value in self.details.items() if column in moved},
            {name: values[:, index] for name, values in self.texts.items()},
        )


def by_item(table: npt.NDArray[Any], job: npt.NDArray[np.int16]) -> npt.NDArray[Any]:
    """Gives each item the entry of the job that ran it, from a table of points × jobs. Do not write to it."""
    return np.broadcast_to(table, job.shape) if table.shape[1] == 1 else np.take_along_axis(table, job, 1)


def build_history(points: list[Point], measured: Sequence[Sequence[Columns]], catalogue: Catalogue) -> History:
    """`measured[p][j]` holds the measurements of `points[p].jobs[j]`."""
    item_of = catalogue.items_of(np.arange(len(catalogue)))
    measured = without_one_offs(measured, item_of)
    latest_label = np.full(len(catalogue), -1)
    # Jobs that ran the same items share one list of them, and its last use is the one that counts.
    lists = {id(columns.labels): columns.labels for jobs in reversed(measured) for columns in reversed(jobs)}
    for seen in reversed(lists.values()):
        latest_label[item_of[seen]] = seen
    items = np.flatnonzero(latest_label >= 0)
    labels: list[int] = latest_label[items].tolist()
    shape = (len(points), len(items))
    fields = {name for jobs in measured for columns in jobs for name in columns.numbers}
    history = History(
        points,
        items,
        [catalogue.names[label] for label in labels],
        catalogue.kinds_of(items),
        [catalogue.params_of(label) for label in labels] if catalogue.params else [None] * len(labels),
        np.full(shape, ABSENT, np.int16),
        np.full(shape, NO_OUTCOME, np.uint8),
        np.zeros(shape, np.bool_),
        {name: np.full(shape, np.nan, np.float32) for name in fields},
        {},
        {name: np.empty(shape, object) for name in {name for jobs in measured for each in jobs for name in each.texts}},
    )
    column_of = (np.cumsum(latest_label >= 0) - 1)[item_of]
    if fields & _COUNTERS:
        _total_counters(points, measured)
    for rows in _batches(measured):
        _fill_points(history, rows, measured[rows], column_of)
    return history


def _batches(measured: Sequence[Sequence[Columns]]) -> Iterator[slice]:
    first = size = 0
    for row, jobs in enumerate(measured, 1):
        for columns in jobs:
            size += len(columns.labels)
        if size >= FILLED_AT_ONCE or row == len(measured):
            yield slice(first, row)
            first, size = row, 0


def _total_counters(points: list[Point], measured: Sequence[Sequence[Columns]]) -> None:
    for point, jobs in zip(points, measured, strict=True):
        for facts, columns in zip(point.jobs, jobs, strict=False):
            if facts.cache_hits is None and columns.numbers.keys() & _COUNTERS:
                facts.cache_hits = int(np.nansum(columns.number("cache_hits")))
                facts.cache_misses = int(np.nansum(columns.number("cache_misses")))


def _fill_points(history: History, rows: slice, measured: Sequence[Sequence[Columns]], column_of: Ids) -> None:
    parts = [columns for jobs in measured for columns in jobs]
    joined, width = Columns.join(parts), len(history.items)
    sizes = np.array([len(columns.labels) for columns in parts], np.intp)
    is_job = np.arange(max(map(len, measured))) < np.array(list(map(len, measured)))[:, None]
    point_of, position_of = np.nonzero(is_job)
    cells = np.repeat((rows.start + point_of) * width, sizes) + column_of.take(joined.labels)
    history.job.ravel()[cells] = np.repeat(position_of.astype(np.int16), sizes)
    history.outcomes.ravel()[cells] = joined.outcomes
    for name, values in joined.numbers.items():
        history.numbers[name].ravel()[cells] = values
    for name, texts in joined.texts.items():
        history.texts[name].ravel()[cells] = texts
    if np.count_nonzero(present := history.job[rows] != ABSENT) < len(cells):
        for row in np.flatnonzero(present.sum(axis=1) < np.bincount(point_of, sizes, len(measured))).tolist():
            own = Columns.join(measured[row])
            _fill_repeats(history, rows.start + row, own, column_of[own.labels])
    for position, details in joined.details.items():
        cell = divmod(int(cells[position]), width)
        history.details[cell] = history.details.get(cell, {}) | details
        if details.get("reruns") and history.outcomes[cell] == OUTCOME_CODES["passed"]:
            history.flaky[cell] = True


def _fill_repeats(history: History, row: int, joined: Columns, at: Ids) -> None:
    width = len(history.items)

    def total(weights: npt.NDArray[Any]) -> npt.NDArray[Any]:
        return np.bincount(at, weights, width)

    severity = np.zeros(width, np.uint8)
    np.maximum.at(severity, at, _SEVERITY_OF[joined.outcomes])
    history.outcomes[row] = _SEVERITY[severity]
    passed = total(joined.outcomes == OUTCOME_CODES["passed"]) > 0
    history.flaky[row] = passed & np.isin(history.outcomes[row], FAILING_CODES)
    for name, values in joined.numbers.items():
        if extreme := _EXTREMES.get(METRICS[name].repeats):
            extreme.at(history.numbers[name][row], at, values)
        else:
            history.numbers[name][row] = np.where(total(~np.isnan(values)) > 0, total(np.nan_to_num(values)), np.nan)
