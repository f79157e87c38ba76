"""What a kind of saving finds, before it is priced."""

from dataclasses import dataclass, field
from datetime import datetime

from dashboard.facts.period import Cut
from dashboard.models import Basis, Finding
from ingest.schema.results import Json


@dataclass(kw_only=True)
class Lead:
    title: str
    evidence: str
    advice: str
    lines: str
    basis: Basis
    seconds: float  # off each run; of shards, off the slowest
    runner_seconds: float
    before: float  # the figure of a run that it would lower: for a job, its wall time
    subject: str = ""
    finding: Finding | None = None
    facts: Json = field(default_factory=dict)
    since: datetime | None = None  # when the waste began, if the job ran without it before


@dataclass(kw_only=True)
class PeriodLead(Lead):
    """Waste that only some runs have, so it says which."""

    cuts: dict[int, Cut]  # by job
    last_seen: datetime
    stream_id: int | None = None
    saves_waiting: bool = True
