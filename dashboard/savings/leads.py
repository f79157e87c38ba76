"""What a kind of saving finds, before it is priced."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime

from dashboard.facts.period import Cut
from dashboard.facts.snapshots import Snapshot
from dashboard.models import Basis, Finding
from dashboard.savings.edits import Edit
from dashboard.savings.sums import Sum
from ingest.schema.results import Json


@dataclass(kw_only=True)
class Lead:
    title: str
    evidence: str
    advice: str
    lines: str
    basis: Basis
    sum: Sum  # off each run; of shards, off the slowest
    runner_sum: Sum | None = None  # off a run's runner time, where that is another figure
    runs: Sequence[Snapshot] = ()  # that the sum was taken from
    edit: Edit | None = None
    before: float  # the figure of a run that it would lower: for a job, its wall time
    subject: str = ""
    finding: Finding | None = None
    facts: Json = field(default_factory=dict)
    since: datetime | None = None  # when the waste began, if the job ran without it before

    @property
    def seconds(self) -> float:
        return self.sum.value


@dataclass(kw_only=True)
class PeriodLead(Lead):
    """Waste that only some runs have, so it says which."""

    cuts: dict[int, Cut]  # by job
    count: int  # of the runs or jobs that its sum is the mean of
    last_seen: datetime
    stream_id: int | None = None
    saves_waiting: bool = True
    patch: str = ""
