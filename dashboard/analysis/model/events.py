"""What analysis returns. Point numbers are positions in the `History` that was judged."""

from dataclasses import dataclass, field
from enum import StrEnum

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
    note: str = ""  # its state, such as `cold`, or a tool's own text, such as a graph break's reason


@dataclass
class Event:
    """A finding before it has an id or any words. `evidence` has the facts that `dashboard.wording` tells."""

    type: str
    cause: str | None
    job: str
    first: int  # the first point that shows it
    end: int | None  # the first point at which it is over; None while it lasts
    items: list[ItemChange] = field(default_factory=list)  # largest first
    before: float | None = None
    after: float | None = None
    seconds_lost: float | None = None  # per run; negative for an improvement
    evidence: Json = field(default_factory=dict)
    inherited: bool = False  # on a pull request: the base branch already had it
    flaky: bool = False  # a failure of items that also fail now and then without any change
    paid_share: float = 1.0  # how much of `seconds_lost` the job's time shows, on average over cold and warm runs


@dataclass
class Remark:
    """A doubt or a note about a comparison. `dashboard.wording.remarks` has a sentence for each kind."""

    kind: str
    facts: Json = field(default_factory=dict)
    event: Event | None = None  # the change that it is about


@dataclass
class Comparison:
    """One stream's head runs against its baseline. The parts of `breakdown` add up to `after - before`."""

    verdict: str  # regression, improvement, neutral or inconclusive
    before: float = 0.0
    after: float = 0.0
    breakdown: dict[str, float] = field(default_factory=lambda: dict.fromkeys(PARTS, 0.0))
    events: list[Event] = field(default_factory=list)
    deltas: list[ItemChange] = field(default_factory=list)  # the largest only, added and removed items among them
    notes: list[Remark] = field(default_factory=list)  # how far to trust it
    doubts: list[Remark] = field(default_factory=list)  # why it cannot be called unchanged, and what would settle that
    wall_before: float | None = None  # what people usually wait for this job on a pull request
    wall_after: float | None = None
    smallest_change: float | None = None  # the least rise of the job's time that one run can show; 0.2 is 20%
    past_runs: int = 0  # of the base, which were judged the same way
    past_runs_flagged: int = 0
    reason: str = ""  # what accounts for most of a change that is no one's fault: a part, `shards` or `same work`


def netted(breakdown: dict[str, float]) -> dict[str, float]:
    """The runner's part is an estimate. Where the remainder takes it back, only what is left of the two stands."""
    runner, rest = breakdown["runner"], breakdown["unexplained"]
    overlap = min(runner, -rest, key=abs) if runner * rest < 0 else 0.0
    return breakdown | {"runner": runner - overlap, "unexplained": rest + overlap}


class CacheOutcome(StrEnum):
    WARM = "warm"
    PARTLY = "partly cached"
    REBUILT = "rebuilt"  # the cache worked, but the commit changed what most of the build depends on
    UNCACHED = "uncached"  # it had no cache yet
    LOST = "lost"


HELPED = (CacheOutcome.WARM, CacheOutcome.PARTLY)


@dataclass
class Conclusion:
    """Of one job. All but the last field are those of a `JobConclusion`."""

    job_id: int
    speed: float | None = None
    cache: str = ""
    cache_seconds: float | None = None
    cache_reason: Json | None = None
    cold_build_seconds: float | None = None
    unit_costs: dict[int, float] = field(default_factory=dict)  # by item, those that changed with this job
