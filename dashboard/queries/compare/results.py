"""Fills in each pair's verdict and differences, as far as one page may read."""

from functools import partial

from dashboard.facts.memo import remembered
from dashboard.facts.snapshots import Snapshot, read_history
from dashboard.findings.two_runs import earlier_count, judge_runs
from dashboard.models import PullComparison
from dashboard.queries.compare.differences import ItemDifferences, compare_items
from dashboard.queries.compare.pairs import Pair
from dashboard.reports.pulls import job_reports
from ingest.models import Repository

# One page reads at most this much, though always one job. A job beyond that gets no verdict, never a weaker one.
READ_MEASUREMENTS = 1_000_000
READ_JOBS = 30


def find_results(repository: Repository, pairs: list[Pair], shown: list[Pair]) -> None:
    """A pull request's run against its base has its stored verdict. Any other two runs are judged now."""
    _fill_stored(repository, pairs)
    read = _within_budget(pairs)
    if len(shown) == 1 and shown[0].readable and shown[0] not in read:
        read += shown
    unjudged = [pair for pair in read if not pair.result]
    for pair, result in zip(
        unjudged, judge_runs(repository, [(p.sides[0], p.sides[1]) for p in unjudged]), strict=True
    ):
        pair.result = result
    find_differences(repository, read)


def find_differences(repository: Repository, pairs: list[Pair]) -> None:
    for pair in _within_budget(pairs):
        pair.differences = remembered("differences", repository, pair.sides, partial(_differences, repository, pair))


def _fill_stored(repository: Repository, pairs: list[Pair]) -> None:
    both = {pair.stream.pk: pair for pair in pairs if len(pair.sides) == 2 and pair.sides[1].run.pull}
    stored = repository.comparisons.filter(head_run__in={pair.sides[1].run for pair in both.values()}).exclude(
        verdict=""
    )
    stored = stored.defer("draft").select_related("stream", "head_run", "base_run", "pinned_run", "pin")
    rows = [row for row in stored if row.stream_id in both and _is_against(row, both[row.stream_id].sides[0])]
    for row, result in zip(rows, job_reports(repository, rows), strict=True):
        pair = both[row.stream_id]
        pair.result, pair.wall_before, pair.wall_after = result, result.wall_before, result.wall_after


def _is_against(row: PullComparison, before: Snapshot) -> bool:
    return any(run and run.sha == before.run.sha for run in (row.base_run, row.pinned_run))


def _within_budget(pairs: list[Pair]) -> list[Pair]:
    chosen: list[Pair] = []
    left = READ_MEASUREMENTS
    for pair in filter(lambda pair: pair.readable, pairs):
        size = sum(side.size for side in pair.sides) + earlier_count(pair.sides[0]) * pair.sides[0].size
        if not chosen or (size <= left and len(chosen) < READ_JOBS):
            chosen.append(pair)
            left -= size
    return chosen


def _differences(repository: Repository, pair: Pair) -> ItemDifferences:
    return compare_items(read_history(repository, pair.sides))
