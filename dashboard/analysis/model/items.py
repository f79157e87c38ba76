"""Between a history's columns and an event's items."""

from collections.abc import Sequence

import numpy as np

from dashboard.analysis.model.events import Event, ItemChange
from dashboard.analysis.model.history import History
from dashboard.analysis.stats.robust import Ints
from ingest.schema.kinds import KINDS
from ingest.schema.results import Json


def item_change(
    history: History, column: int, before: float | None = None, after: float | None = None, note: str = ""
) -> ItemChange:
    return ItemChange(int(history.items[column]), history.names[column], before, after, history.params[column], note)


def columns_of(event: Event, history: History) -> Ints:
    """Where an earlier event's items stand in this history. Those that it lacks are left out."""
    return np.flatnonzero(np.isin(history.items, [change.item for change in event.items]))


def subject_of(history: History, columns: Sequence[int] | Ints) -> Json:
    """Enough to name these items in a sentence."""
    kinds = np.unique(history.kinds[np.asarray(columns, np.intp)])
    first = [{"name": history.names[column], "params": history.params[column]} for column in columns[:2]]
    return {"first": first, "count": len(columns), "noun": KINDS[kinds[0]] if len(kinds) == 1 else "item"}


def job_of(history: History, point: int, column: int) -> str:
    return history.points[point].jobs[max(int(history.job[point, column]), 0)].name
