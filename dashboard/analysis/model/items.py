"""Between a history's columns and an event's items."""

import numpy as np

from dashboard.analysis.model.events import Event, ItemChange
from dashboard.analysis.model.history import History
from dashboard.analysis.stats.robust import Ints


def item_change(
    history: History, column: int, before: float | None = None, after: float | None = None, note: str = ""
) -> ItemChange:
    return ItemChange(int(history.items[column]), history.names[column], before, after, history.params[column], note)


def columns_of(event: Event, history: History) -> Ints:
    """Where an earlier event's items stand in this history. Those that it lacks are left out."""
    return np.flatnonzero(np.isin(history.items, [change.item for change in event.items]))
