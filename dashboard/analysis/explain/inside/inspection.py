"""What an explainer is given."""

from dataclasses import dataclass

from dashboard.analysis.model.history import History
from dashboard.analysis.stats.robust import Floats, Ints, Mask


@dataclass(frozen=True)
class Inspection:
    history: History
    previous: int  # the last point without the change
    first: int  # the first point with it. On a pull request, the points from here on are its attempts
    columns: Ints  # the items that the event names, largest first
    by_cache: bool = False  # the event is about misses or bypasses, and not about more work
    alike: Mask | None = None  # points × columns: as cold or warm as the times that the event compares
    lost: Floats | None = None  # the seconds that each column lost
