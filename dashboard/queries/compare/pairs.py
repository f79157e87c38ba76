"""Two sets of runs, job by job. Wall times come first; items' times are summed, and say so."""

from collections import defaultdict
from dataclasses import dataclass, field

from django.db.models import Q

from dashboard.analysis.model.events import PARTS, ItemChange, netted
from dashboard.facts.snapshots import Snapshot, by_stream, jobs_as_of
from dashboard.findings.stand_ins import StandIns
from dashboard.models import Finding
from dashboard.queries.compare.differences import ItemDifferences
from dashboard.queries.shared.choices import Side
from dashboard.queries.shared.trends import NOTABLE_CHANGE
from dashboard.reports.report import JobReport
from ingest.models import Repository, Role, Stream
from ingest.schema.conclusions import STOPPED

SEARCHED_JOBS = 30  # for findings between the two sides
LISTED_FINDINGS = 10
UNREAD = "totals only"
_VERDICTS = ("regression", "inconclusive", "improvement")  # in the order of what needs a look


@dataclass(eq=False)
class Pair:
    """One job on both sides, or on the only side that ran it. `result` is None unless it was judged."""

    stream: Stream
    before: Snapshot | None
    after: Snapshot | None
    wall_before: float | None
    wall_after: float | None
    result: JobReport | None = None
    differences: ItemDifferences | None = None

    @classmethod
    def of(cls, stream: Stream, before: Snapshot | None, after: Snapshot | None) -> "Pair":
        return cls(
            stream, before, after, before.wall_seconds if before else None, after.wall_seconds if after else None
        )

    @property
    def sides(self) -> list[Snapshot]:
        return [side for side in (self.before, self.after) if side]

    @property
    def lacks_baseline(self) -> bool:
        """As a job that runs only on pull requests does. It was not added by this one."""
        return bool(self.result and not (self.before or self.result.before or self.result.wall_before))

    @property
    def readable(self) -> bool:
        return len(self.sides) == 2 and all(
            (side.size or side.wall_seconds) and not side.thinned for side in self.sides
        )

    @property
    def wall_change(self) -> float | None:
        """None where the quicker side did not end well: stopping early is no speed-up."""
        if self.wall_before is None or self.wall_after is None:
            return None
        quicker = self.after if self.wall_after < self.wall_before else self.before
        stopped = quicker and quicker.conclusion and quicker.wall_seconds == min(self.wall_before, self.wall_after)
        return None if stopped else self.wall_after - self.wall_before

    @property
    def urgency(self) -> tuple[bool, int, float, str]:
        """Sorts the pairs that need a look first. One with nothing to be compared with needs none."""
        verdict = self.result.verdict if self.result else ""
        size = abs(self.change if self.wall_change is None else self.wall_change)
        return not self.before, (*_VERDICTS, verdict).index(verdict), -size, self.stream.name

    @property
    def seconds_before(self) -> float | None:
        return self.result.before if self.result else self.before.item_seconds if self.before else None

    @property
    def seconds_after(self) -> float | None:
        return self.result.after if self.result else self.after.item_seconds if self.after else None

    @property
    def change(self) -> float:
        return (self.seconds_after or 0) - (self.seconds_before or 0)

    @property
    def breakdown(self) -> dict[str, float]:
        if self.result:
            return self.result.breakdown
        return {"added" if not self.before else "removed" if not self.after else UNREAD: self.change}


@dataclass(frozen=True)
class Delta:
    stream: Stream
    item: ItemChange

    @property
    def change(self) -> float:
        return (self.item.after or 0) - (self.item.before or 0)

    @property
    def size(self) -> float:
        return abs(self.change)


@dataclass
class PairSums:
    before: float = 0.0
    after: float = 0.0
    breakdown: dict[str, float] = field(default_factory=dict)

    @property
    def change(self) -> float:
        return self.after - self.before

    @property
    def largest_part(self) -> str | None:
        """The part that makes up most of a notable change, if one does."""
        if abs(self.change) < NOTABLE_CHANGE * self.before:
            return None
        shares = {part: seconds / self.change for part, seconds in self.breakdown.items() if self.change}
        part = max(shares, key=shares.__getitem__, default=None)
        return part if part and part != UNREAD and shares[part] > 0.5 else None


@dataclass
class Waits:
    """Wall times of the jobs that can be set side by side: the longest on each side, and their sums."""

    jobs: int
    before: float
    after: float
    runner_before: float
    runner_after: float

    @property
    def change(self) -> float:
        return self.after - self.before


def waits_of(pairs: list[Pair]) -> Waits | None:
    finished = [
        pair for pair in pairs if not any(job.conclusion in STOPPED for side in pair.sides for job in side.jobs)
    ]
    timed = [pair for pair in finished if pair.wall_change is not None]
    before, after = [pair.wall_before or 0 for pair in timed], [pair.wall_after or 0 for pair in timed]
    return Waits(len(timed), max(before), max(after), sum(before), sum(after)) if timed else None


def pair_up(before: Side, after: Side) -> list[Pair]:
    """Largest change first. Where the sides share a workflow, one that only one side ran is left out."""
    old, new = (
        {stream: found[-1] for stream, found in by_stream(jobs_as_of(side.runs)).items()} for side in (before, after)
    )
    pairs = []
    for stream, snapshot in new.items():
        stand_in = None if stream in old else StandIns(snapshot.stream).of(snapshot.run)
        match = stand_in.pk if stand_in else stream
        pairs.append(Pair.of(snapshot.stream, old.pop(match, None), snapshot))
    pairs += [Pair.of(snapshot.stream, snapshot, None) for snapshot in old.values()]
    shared = {side.run.workflow for pair in pairs if len(pair.sides) == 2 for side in pair.sides}
    kept = [pair for pair in pairs if not shared or pair.sides[0].run.workflow in shared]
    return sorted(kept, key=lambda pair: pair.urgency)


def findings_between(repository: Repository, pairs: list[Pair]) -> list[Finding]:
    """What began on a branch after the first side ran, up to and with the second."""
    spans = [
        Q(
            stream=pair.stream,
            branch=after.run.branch,
            first_run__position__range=(before.run.position, after.run.position),
        )
        & ~Q(first_run__key=before.run.key)
        for pair in pairs[:SEARCHED_JOBS]
        if (before := pair.before) and (after := pair.after) and after.run.role == Role.HISTORY
    ]
    found = Finding.objects.listed(repository).filter(Q(*spans, _connector=Q.OR), pull=None)
    return list(found.defer("items", "evidence")[:LISTED_FINDINGS]) if spans else []


def total_of(pairs: list[Pair]) -> PairSums:
    pairs = [pair for pair in pairs if not pair.lacks_baseline] or pairs
    parts: dict[str, float] = defaultdict(float, dict.fromkeys(PARTS, 0.0))
    for pair in pairs:
        for part, seconds in pair.breakdown.items():
            parts[part] += seconds
    before, after = sum(p.seconds_before or 0 for p in pairs), sum(p.seconds_after or 0 for p in pairs)
    return PairSums(before, after, netted(dict(parts)))
