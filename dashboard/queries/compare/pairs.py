"""Two sets of runs, job by job. The figures are their own; the runs before them help to name the causes."""

from collections import defaultdict
from dataclasses import dataclass, field, replace

from django.db.models import Q

from dashboard.analysis.compare import compare
from dashboard.analysis.model.context import Context
from dashboard.analysis.model.events import PARTS, Comparison, ItemChange
from dashboard.findings.stand_ins import stand_in_for
from dashboard.loading import branch_runs, load_context
from dashboard.models import Finding
from dashboard.queries.compare.differences import ItemDifferences, compare_items
from dashboard.queries.shared.choices import Side
from dashboard.queries.shared.memo import remembered
from dashboard.queries.shared.sampling import snapshots_of
from dashboard.queries.shared.snapshots import Snapshot, by_stream, jobs_as_of, read_history
from dashboard.queries.shared.trends import NOTABLE_CHANGE
from ingest.models import Repository, Role, Stream

# One page reads at most this much, though always one job. The jobs that moved most go first.
READ_MEASUREMENTS = 400_000
READ_JOBS = 12
# The first few are judged with the runs before them, as far as these limits allow.
INFORMED_JOBS = 3
EARLIER_RUNS = 40
EARLIER_MEASUREMENTS = 150_000
USUAL_SHARE = 0.2
EVENT_ITEMS = 5
LISTED_FINDINGS = 10
UNREAD = "totals only"


@dataclass
class Pair:
    """One job on both sides, or on the only side that ran it. `result` is None unless its items were read."""

    stream: Stream
    before: Snapshot | None
    after: Snapshot | None
    result: Comparison | None = None
    differences: ItemDifferences | None = None

    @property
    def sides(self) -> list[Snapshot]:
        return [side for side in (self.before, self.after) if side]

    @property
    def readable(self) -> bool:
        return len(self.sides) == 2 and all(side.size and not side.thinned for side in self.sides)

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


def pair_up(before: Side, after: Side) -> list[Pair]:
    """Largest change first. Where the sides share a workflow, one that only one side ran is left out."""
    old, new = (
        {stream: found[-1] for stream, found in by_stream(jobs_as_of(side.runs)).items()} for side in (before, after)
    )
    pairs = []
    for stream, snapshot in new.items():
        stand_in = None if stream in old else stand_in_for(snapshot.stream, snapshot.run)
        match = stand_in.pk if stand_in else stream
        pairs.append(Pair(snapshot.stream, old.pop(match, None), snapshot))
    pairs += [Pair(snapshot.stream, snapshot, None) for snapshot in old.values()]
    shared = {side.run.workflow for pair in pairs if len(pair.sides) == 2 for side in pair.sides}
    kept = [pair for pair in pairs if not shared or pair.sides[0].run.workflow in shared]
    return sorted(kept, key=lambda pair: (-abs(pair.change), pair.stream.name))


def within_budget(pairs: list[Pair]) -> list[Pair]:
    chosen: list[Pair] = []
    left = READ_MEASUREMENTS
    for pair in filter(lambda pair: pair.readable, pairs):
        size = sum(side.size for side in pair.sides)
        if not chosen or (size <= left and len(chosen) < READ_JOBS):
            chosen.append(pair)
            left -= size
    return chosen


def explain(repository: Repository, pairs: list[Pair]) -> None:
    """Fills in the result and the differences of as many pairs as one page may read."""
    context = load_context(repository)
    for rank, pair in enumerate(within_budget(pairs)):
        pair.result, pair.differences = _explained(repository, pair, context, informed=rank < INFORMED_JOBS)


def findings_between(repository: Repository, pairs: list[Pair]) -> list[Finding]:
    """What began on a branch after the first side ran, up to and with the second."""
    spans = [
        Q(
            stream=pair.stream,
            branch=after.run.branch,
            first_run__position__range=(before.run.position, after.run.position),
        )
        & ~Q(first_run__key=before.run.key)
        for pair in pairs[:READ_JOBS]
        if (before := pair.before) and (after := pair.after) and after.run.role == Role.HISTORY
    ]
    found = Finding.objects.listed(repository).filter(Q(*spans, _connector=Q.OR), pull=None)
    return list(found.defer("items", "evidence")[:LISTED_FINDINGS]) if spans else []


def find_differences(repository: Repository, pairs: list[Pair]) -> None:
    for pair in within_budget(pairs):
        pair.differences = _differences(repository, pair)


def total_of(pairs: list[Pair]) -> PairSums:
    parts: dict[str, float] = defaultdict(float, dict.fromkeys(PARTS, 0.0))
    for pair in pairs:
        for part, seconds in pair.breakdown.items():
            parts[part] += seconds
    before, after = sum(p.seconds_before or 0 for p in pairs), sum(p.seconds_after or 0 for p in pairs)
    return PairSums(before, after, dict(parts))


def _explained(
    repository: Repository, pair: Pair, context: Context, *, informed: bool
) -> tuple[Comparison, ItemDifferences]:
    def work_out() -> tuple[Comparison, ItemDifferences]:
        history = read_history(repository, pair.sides)
        result = compare(history, 1, context)
        if informed and (earlier := _earlier(*pair.sides)):
            judged = compare(read_history(repository, [*earlier, *pair.sides]), len(earlier) + 1, context)
            result = _with_causes(result, judged)
        events = [replace(event, items=event.items[:EVENT_ITEMS], evidence={}) for event in result.events]
        return replace(result, events=events), compare_items(history)

    return remembered(("comparison", context.thresholds, informed), repository, pair.sides, work_out)


def _earlier(before: Snapshot, after: Snapshot) -> list[Snapshot]:
    """The runs that led up to the first side, which show its noise, and its cold times when it was warm."""
    count = min(EARLIER_RUNS, EARLIER_MEASUREMENTS // before.size)
    if not count or before.run.role != Role.HISTORY or after.run.position <= before.run.position:
        return []
    runs = branch_runs(before.stream, before.run.branch).filter(position__lt=before.run.position).reverse()
    return [
        part for part in snapshots_of(before.stream, runs.values_list("key", flat=True)[:count]) if not part.thinned
    ]


def _with_causes(plain: Comparison, judged: Comparison) -> Comparison:
    """`judged` starts from what the first side usually takes, so it is of use only where that run was a usual one."""
    gap = (plain.after - plain.before) - (judged.after - judged.before)
    if abs(gap) > USUAL_SHARE * plain.before:
        return plain
    breakdown = judged.breakdown | {"unexplained": judged.breakdown["unexplained"] + gap}
    return replace(judged, before=plain.before, after=plain.after, breakdown=breakdown, deltas=plain.deltas)


def _differences(repository: Repository, pair: Pair) -> ItemDifferences:
    def work_out() -> ItemDifferences:
        return compare_items(read_history(repository, pair.sides))

    return remembered("differences", repository, pair.sides, work_out)
