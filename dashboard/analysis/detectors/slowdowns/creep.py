"""A job that grew little by little, with no pin to hold it against: its latest level against its lowest."""

from dataclasses import dataclass

import numpy as np

from dashboard.analysis.model.events import Event
from dashboard.analysis.model.history import History
from dashboard.analysis.model.items import item_change, subject_of
from dashboard.analysis.stats import robust
from dashboard.analysis.stats.amounts import FEW_RUNS, SIDE_RUNS
from dashboard.analysis.stats.change_points import CHANGE_SCORE, neighbour_noise
from dashboard.analysis.stats.robust import Floats
from dashboard.analysis.timings.judged import log_seconds
from dashboard.analysis.timings.whole_job import START_UP_SECONDS

CREEP_SHARE = 0.25
AT_ONCE_SHARE = 0.6
NAMED_ITEMS = 50


@dataclass(frozen=True)
class Creep:
    lowest: range  # the runs of the lowest level
    first: int  # the run from which it is dated
    at_once: bool  # most of the growth came with that run
    before: float
    after: float
    lost: float  # what other findings leave unexplained


def find_creep(seconds: Floats, explained_since: Floats) -> Creep | None:
    """`seconds` is the job's time in each run. `explained_since` is what open findings that began after each cost."""
    if len(seconds) < 2 * SIDE_RUNS:
        return None
    levels = np.median(np.lib.stride_tricks.sliding_window_view(seconds, SIDE_RUNS), axis=1)
    first = int(levels[:-SIDE_RUNS].argmin())
    before, after = float(levels[first]), float(levels[-1])
    lost = after - before - float(explained_since[first])
    noise = float(neighbour_noise(log_seconds(seconds[:, None]), with_runner=True)[0])
    least_share = max(CREEP_SHARE, np.expm1(CHANGE_SCORE * noise * np.sqrt(2 / SIDE_RUNS)))
    if lost < max(least_share * (after - lost), START_UP_SECONDS):
        return None
    jump = _largest_jump(seconds[first:], explained_since[first:], lost)
    dated = first + (SIDE_RUNS if jump is None else jump)
    return Creep(range(first, first + SIDE_RUNS), dated, jump is not None, before, after, lost)


def _largest_jump(seconds: Floats, explained_since: Floats, lost: float) -> int | None:
    """The run at which one step fits the unexplained growth best, if the runs beside it show most of that growth."""
    seconds, counts = seconds + explained_since, np.arange(1, len(seconds))
    run = int((-np.cumsum(seconds - seconds.mean())[:-1] / np.sqrt(counts * counts[::-1])).argmax()) + 1
    step = np.median(seconds[run:][:FEW_RUNS]) - np.median(seconds[:run][-FEW_RUNS:])
    return run if step >= AT_ONCE_SHARE * lost else None


def describe_creep(history: History, creep: Creep, shas: tuple[str, str]) -> Event:
    """`history` has the runs of the lowest level, and then as many of the latest. `shas` lie around its date."""
    cost = np.where(history.counted, history.cost(), np.nan)
    old, new = (robust.median(side) for side in np.split(cost, [SIDE_RUNS]))
    growth = np.nan_to_num(new) - np.nan_to_num(old)
    columns = np.argsort(-growth, kind="stable")[:NAMED_ITEMS]
    columns = columns[growth[columns] >= creep.lost / NAMED_ITEMS]
    items = [
        item_change(history, column, None if np.isnan(old[column]) else float(old[column]), float(new[column]))
        for column in columns.tolist()
    ]
    added, latest = float(np.nansum(new[np.isnan(old)])), history.points[-1].jobs
    evidence = {"creep": True, "at_once": creep.at_once, "added": added, "subject": subject_of(history, columns)}
    evidence |= {"before_sha": shas[0], "sharded": len(latest) > 1} | ({"after_sha": shas[1]} if creep.at_once else {})
    cause = "code" if creep.at_once and added >= creep.lost / 2 else None
    return Event("drift", cause, latest[0].name, 0, None, items, creep.before, creep.after, creep.lost, evidence)
