"""The seconds that are judged: compile seconds where measured, and only those of items that ran to their end."""

import numpy as np

from dashboard.analysis.model.environment import stragglers
from dashboard.analysis.model.history import FAILING_CODES, History, Matrix, by_item
from dashboard.analysis.stats import robust
from dashboard.analysis.stats.robust import NAN, Floats, Mask
from ingest.schema.columns import OUTCOME_CODES

SHORTEST_SECONDS = 0.002  # reports round to milliseconds, and zero has no logarithm
LEAST_COMPILE_SECONDS = 0.1  # an item that never compiled for longer is judged by its whole time

_UNFINISHED = np.isin(np.arange(256), [*FAILING_CODES, OUTCOME_CODES["skipped"]])


def judged_seconds(history: History) -> tuple[Matrix, Mask]:
    """Points × items, NaN where there is nothing fit to judge; and which items are judged by compile seconds."""
    compiles = _compiling(history)
    seconds = (
        np.where(compiles, history.number("compile_seconds"), history.cost())
        if compiles.any()
        else history.cost().copy()
    )
    seconds[_UNFINISHED[history.outcomes]] = NAN
    seconds[:, ~history.counted] = NAN
    _drop_steps_cut_short(history, seconds)
    for point, position in stragglers(history):
        seconds[point, history.job[point] == position] = NAN
    _keep_usual(seconds, history.outcomes == OUTCOME_CODES["xfailed"])
    if history.details:
        _keep_usual(seconds, paid_startup(history))
    return seconds, compiles


def log_seconds(seconds: Floats) -> Floats:
    logs: Floats = np.log(np.maximum(seconds, np.float32(SHORTEST_SECONDS)))
    return logs


def _compiling(history: History) -> Mask:
    """An item keeps one measure throughout, or installing the plugin would look like a change."""
    if "compile_seconds" not in history.numbers:
        return np.zeros(len(history.items), np.bool_)
    compiled, cost = history.numbers["compile_seconds"], history.cost()
    dropped = (np.isnan(compiled[-1:]) & ~np.isnan(cost[-1:])).any(axis=0)
    mostly = 2 * robust.count(compiled) > robust.count(cost)
    compiles: Mask = mostly & ~dropped & (robust.highest(compiled) >= LEAST_COMPILE_SECONDS)
    return compiles


def _drop_steps_cut_short(history: History, seconds: Matrix) -> None:
    if len(rows := np.flatnonzero(history.ended_badly.any(axis=1))):
        cut_short = by_item(history.ended_badly[rows], history.job[rows]) & history.of_kind("step")
        seconds[rows] = np.where(cut_short, NAN, seconds[rows])


def paid_startup(history: History) -> Mask:
    paid = np.zeros(history.job.shape, np.bool_)
    for cell, details in history.details.items():
        paid[cell] = bool(details.get("startup"))
    return paid


def _keep_usual(seconds: Matrix, condition: Mask) -> None:
    """Times with and without the condition do not compare. Each item keeps those of which it has more."""
    if not condition.any():
        return
    columns = np.flatnonzero(condition.any(axis=0))
    values, marked = seconds[:, columns], condition[:, columns]
    usual = 2 * (marked & ~np.isnan(values)).sum(axis=0) > robust.count(values)
    seconds[:, columns] = np.where(marked == usual, values, NAN)
