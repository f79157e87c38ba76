"""What analysis returns. Point numbers are positions in the `History` that was judged."""

from dataclasses import dataclass, field

from ingest.schema.results import Json

CAUSES = ("code", "cache", "environment", "runner")
PARTS = (*CAUSES, "added", "removed", "unexplained")


@dataclass
class ItemChange:
    """One item's share of an event or comparison: seconds, or counts for graph breaks."""

    item: int
    name: str
    before: float | None = None
    after: float | None = None
    params: dict[str, str] | None = None
    note: str = ""  # plain text, such as a graph break's reason and place


@dataclass
class Event:
    """A finding before it has an id. `summary` and `advice` are plain text and may quote users' names."""

    type: str
    cause: str | None
    job: str
    first: int  # the first point that shows it
    end: int | None  # the first point at which it is over; None while it lasts
    summary: str
    advice: str = ""
    items: list[ItemChange] = field(default_factory=list)  # largest first
    before: float | None = None
    after: float | None = None
    seconds_lost: float | None = None  # per run; negative for an improvement
    evidence: Json = field(default_factory=dict)
    inherited: bool = False  # on a pull request: the base branch already had it
    flaky: bool = False  # a failure of items that also fail now and then without any change
    title: str = ""  # where it can be more exact than its type's


@dataclass
class Comparison:
    """One stream's head runs against its baseline. The parts of `breakdown` add up to `after - before`."""

    verdict: str  # regression, improvement, neutral or inconclusive
    before: float = 0.0
    after: float = 0.0
    breakdown: dict[str, float] = field(default_factory=lambda: dict.fromkeys(PARTS, 0.0))
    events: list[Event] = field(default_factory=list)
    deltas: list[ItemChange] = field(default_factory=list)  # the largest only, added and removed items among them
    notes: list[str] = field(default_factory=list)  # how far to trust it, such as "only 2 runs of history"
    doubts: list[str] = field(default_factory=list)  # why it cannot be called unchanged, and what would settle that
    wall_before: float | None = None  # what people usually wait for this job on a pull request
    wall_after: float | None = None
    smallest_change: float | None = None  # the least rise of the job's time that one run can show; 0.2 is 20%
    past_runs: int = 0  # of the base, which were judged the same way
    past_runs_flagged: int = 0
