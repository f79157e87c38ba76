"""A job that grew little by little, with no pin to hold it against: its latest level against its lowest."""

from dataclasses import dataclass

import numpy as np

from dashboard.analysis.explain.narration import size_of_change
from dashboard.analysis.explain.wording import name_items, name_job_time
from dashboard.analysis.model.events import Event
from dashboard.analysis.model.history import History
from dashboard.analysis.model.items import item_change
from dashboard.analysis.stats import robust
from dashboard.analysis.stats.amounts import SIDE_RUNS
from dashboard.analysis.stats.change_points import CHANGE_SCORE, neighbour_noise
from dashboard.analysis.stats.robust import Floats
from dashboard.analysis.timings.judged import counted_items, log_seconds
from dashboard.analysis.timings.whole_job import START_UP_SECONDS
from dashboard.units import duration

CREEP_SHARE = 0.25
NAMED_ITEMS = 50


@dataclass(frozen=True)
class Creep:
    lowest: range  # the runs of the lowest level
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
    return Creep(range(first, first + SIDE_RUNS), before, after, lost)


def describe_creep(history: History, creep: Creep) -> Event:
    """`history` has the runs of the lowest level, and then as many of the latest."""
    cost = np.where(counted_items(history), history.cost(), np.nan)
    old, new = (robust.median(side) for side in np.split(cost, [SIDE_RUNS]))
    growth = np.nan_to_num(new) - np.nan_to_num(old)
    columns = np.argsort(-growth, kind="stable")[:NAMED_ITEMS]
    columns = columns[growth[columns] >= creep.lost / NAMED_ITEMS]
    items = [
        item_change(history, column, None if np.isnan(old[column]) else float(old[column]), float(new[column]))
        for column in columns.tolist()
    ]
    since = history.points[SIDE_RUNS - 1]
    summary = f"{name_job_time(history.points[-1])} {size_of_change(creep.before, creep.after)} since {since.sha[:7]}."
    if creep.lost < creep.after - creep.before:
        summary += f" Other findings leave {duration(creep.lost)} of that unexplained."
    if (added := float(np.nansum(new[np.isnan(old)]))) >= creep.lost / 10:
        summary += f" What was added takes {duration(added)}, summed."
    if items:
        summary += f" Most of the growth is in {name_items(history, columns)}."
    advice = "Open the job's trend to see where it climbs. If the new level is intended, accept this or pin a late run."
    job, evidence = history.points[-1].jobs[0].name, {"creep": True, "before_sha": since.sha}
    return Event("drift", None, job, 0, None, summary, advice, items, creep.before, creep.after, creep.lost, evidence)
