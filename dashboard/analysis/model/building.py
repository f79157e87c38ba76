"""Builds a `History` from its jobs' columns."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import numpy.typing as npt

from dashboard.analysis.model.history import ABSENT, FAILING_CODES, History, Point
from dashboard.analysis.model.one_offs import without_one_offs
from ingest.schema.catalogue import Catalogue, Ids
from ingest.schema.columns import NO_OUTCOME, OUTCOME_CODES, Columns
from ingest.schema.metrics import METRICS, Repeats
from ingest.schema.results import FAILING_OUTCOMES

FILLED_AT_ONCE = 4000  # measurements: small jobs share the cost of each call to numpy
# When a name repeats in one run, the outcome latest in this list stands for all.
_SEVERITY = np.array(
    [OUTCOME_CODES[name] for name in (None, "skipped", "xfailed", "xpassed", "passed", *FAILING_OUTCOMES)], np.uint8
)
_SEVERITY_OF = np.argsort(_SEVERITY).astype(np.uint8)
_EXTREMES: dict[Repeats, np.ufunc] = {Repeats.LEAST: np.fmin, Repeats.MOST: np.fmax}
_COUNTERS = {"cache_hits", "cache_misses"}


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
    # A job's items are often all the columns in order, and a slice is filled several times faster.
    target = slice(cells[0], cells[-1] + 1) if len(cells) and (cells[1:] - cells[:-1] == 1).all() else cells
    history.job.ravel()[target] = np.repeat(position_of.astype(np.int16), sizes)
    history.outcomes.ravel()[target] = joined.outcomes
    for name, values in joined.numbers.items():
        history.numbers[name].ravel()[target] = values
    for name, texts in joined.texts.items():
        history.texts[name].ravel()[target] = texts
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
