"""What an explainer is given, and what it returns."""

from dataclasses import dataclass, field

from dashboard.analysis.model.history import History
from dashboard.analysis.stats.robust import Ints, Mask
from ingest.schema.results import Json


@dataclass(frozen=True)
class Suspects:
    history: History
    previous: int  # the last point without the change
    first: int  # the first point with it. On a pull request, the points from here on are its attempts
    columns: Ints  # the items that the event names, largest first
    by_cache: bool = False  # the event is about misses or bypasses, and not about more work
    by_code: bool = True  # or at least by nothing known, such as an upgrade or a runner, that has its own advice
    alike: Mask | None = None  # points × columns: as cold or warm as the times that the event compares


@dataclass(frozen=True)
class Insight:
    text: str = ""  # whole sentences of plain text, which join the event's summary
    advice: str = ""  # replaces the general advice
    evidence: Json = field(default_factory=dict)  # joins the event's, as its key `inside`
