"""Judges pairs of jobs as a pull request's are judged: each with the runs before it, and all together."""

from dataclasses import dataclass, replace

from dashboard.analysis.compare import compare, draft_comparison
from dashboard.analysis.model.context import Context
from dashboard.analysis.model.events import Comparison
from dashboard.analysis.model.history import History
from dashboard.analysis.pull.draft import Draft
from dashboard.analysis.pull.weighing import weigh
from dashboard.findings.pull_runs import PullRuns
from dashboard.loading import branch_runs, load_context
from dashboard.queries.compare.differences import ItemDifferences, compare_items
from dashboard.queries.compare.pairs import Pair
from dashboard.queries.shared.memo import remembered
from dashboard.queries.shared.sampling import snapshots_of
from dashboard.queries.shared.snapshots import Snapshot, read_history
from dashboard.units import duration
from ingest.models import Repository, Role

# One page reads at most this much, though always one job. A job beyond that gets no verdict, never a weaker one.
READ_MEASUREMENTS = 1_000_000
READ_JOBS = 30
EARLIER_RUNS = 40
EARLIER_MEASUREMENTS = 150_000  # for each job
USUAL_SHARE = 0.2
EVENT_ITEMS = 100


@dataclass
class _Reading:
    """Small enough to keep. `own` compares the two sides alone, where `draft` had earlier runs to go by."""

    draft: Draft
    own: Comparison | None
    differences: ItemDifferences


def judge(repository: Repository, pairs: list[Pair], shown: list[Pair]) -> None:
    """Fills in the results and differences of as many pairs as one page may read, and of a lone one on show."""
    read = _within_budget(pairs)
    if len(shown) == 1 and shown[0].readable and shown[0] not in read:
        read += shown
    context = load_context(repository)
    readings = [_read(repository, pair, context) for pair in read]
    for pair, reading, judged in zip(read, readings, weigh([reading.draft for reading in readings]), strict=True):
        pair.result = _with_own_figures(judged, reading.own, pair) if reading.own else judged
        pair.differences = reading.differences


def find_differences(repository: Repository, pairs: list[Pair]) -> None:
    for pair in _within_budget(pairs):
        pair.differences = _differences(repository, pair)


def _within_budget(pairs: list[Pair]) -> list[Pair]:
    chosen: list[Pair] = []
    left = READ_MEASUREMENTS
    for pair in filter(lambda pair: pair.readable, pairs):
        size = sum(side.size for side in pair.sides) + _earlier_count(pair.sides[0]) * pair.sides[0].size
        if not chosen or (size <= left and len(chosen) < READ_JOBS):
            chosen.append(pair)
            left -= size
    return chosen


def _read(repository: Repository, pair: Pair, context: Context) -> _Reading:
    def work_out() -> _Reading:
        sides, earlier = read_history(repository, pair.sides), _earlier(*pair.sides)
        history = read_history(repository, [*earlier, *pair.sides]) if earlier else sides
        draft = draft_comparison(history, len(earlier) + 1, context, _other_pulls(repository, *pair.sides))
        for event in draft.comparison.events + [suspect.event for suspect in draft.suspects]:
            del event.items[EVENT_ITEMS:]
        own = replace(compare(sides, 1, context), events=[]) if earlier else None
        return _Reading(draft, own, compare_items(sides))

    return remembered(("comparison", context.thresholds), repository, pair.sides, work_out)


def _earlier_count(before: Snapshot) -> int:
    return min(EARLIER_RUNS, EARLIER_MEASUREMENTS // max(before.size, 1))


def _earlier(before: Snapshot, after: Snapshot) -> list[Snapshot]:
    """The runs that led up to the first side, which show its noise, and its cold times when it was warm."""
    if before.run.role != Role.HISTORY or (after.run.position <= before.run.position and not after.run.pull):
        return []
    runs = branch_runs(before.stream, before.run.branch).filter(position__lt=before.run.position).reverse()
    keys = runs.values_list("key", flat=True)[: _earlier_count(before)]
    return [part for part in snapshots_of(before.stream, keys) if not part.thinned]


def _other_pulls(repository: Repository, before: Snapshot, after: Snapshot) -> History | None:
    """A job may do less on every pull request than on a push, which is no doing of this one."""
    if not (pull := after.run.pull) or before.run.pull or not (count := _earlier_count(before) // 4):
        return None
    runs = PullRuns(after.stream, [pull]).peers(pull)[-count:]
    parts = [part for part in snapshots_of(after.stream, [run.key for run in runs]) if not part.thinned]
    return read_history(repository, parts) if parts else None


def _with_own_figures(judged: Comparison, own: Comparison, pair: Pair) -> Comparison:
    """`judged` starts from what the first side usually takes, so its causes hold only where that run was usual."""
    gap = (own.after - own.before) - (judged.after - judged.before)
    breakdown = judged.breakdown | {"unexplained": judged.breakdown["unexplained"] + gap}
    if abs(gap) > USUAL_SHARE * own.before:
        breakdown = own.breakdown
    usual, took = judged.wall_before, pair.wall_before
    if usual and took and min(abs(took - usual), abs(pair.wall_change or 0)) > USUAL_SHARE * took:
        pair.remark = f"The verdict is against the {duration(usual)} that it usually takes, not against Before."
    return replace(judged, before=own.before, after=own.after, breakdown=breakdown, deltas=own.deltas)


def _differences(repository: Repository, pair: Pair) -> ItemDifferences:
    def work_out() -> ItemDifferences:
        return compare_items(read_history(repository, pair.sides))

    return remembered("differences", repository, pair.sides, work_out)
