"""Judges any two runs of some jobs, as a pull request's are judged: each with the runs before it, and all together."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from dashboard.analysis.compare import compare, draft_comparison
from dashboard.analysis.model.context import Context
from dashboard.analysis.model.events import Comparison, Remark, netted
from dashboard.analysis.pull.draft import Draft
from dashboard.analysis.pull.weighing import weigh
from dashboard.facts.memo import remembered
from dashboard.facts.snapshots import Snapshot, read_history, snapshots_of
from dashboard.findings.content import REPORTED_ITEMS, unstored_report
from dashboard.loading import branch_runs, load_context
from dashboard.reports.report import JobReport
from ingest.models import Repository, Role

EARLIER_RUNS = 40
EARLIER_MEASUREMENTS = 150_000  # for each job
USUAL_SHARE = 0.2


def judge_runs(repository: Repository, sides: Sequence[tuple[Snapshot, Snapshot]]) -> list[JobReport]:
    context = load_context(repository)
    read = [
        remembered(context.thresholds, repository, pair, partial(_read, repository, *pair, context)) for pair in sides
    ]
    judged = weigh([draft for draft, _ in read])
    return [
        unstored_report(after.stream.name, _with_own_figures(found, own) if own else found)
        for (_, after), (_, own), found in zip(sides, read, judged, strict=True)
    ]


def earlier_count(before: Snapshot) -> int:
    return min(EARLIER_RUNS, EARLIER_MEASUREMENTS // max(before.size, 1))


def _read(
    repository: Repository, before: Snapshot, after: Snapshot, context: Context
) -> tuple[Draft, Comparison | None]:
    """Small enough to keep. The second compares the two sides alone, where the draft had earlier runs to go by."""
    earlier = _earlier(before, after)
    history = read_history(repository, [*earlier, before, after])
    draft = draft_comparison(history, len(earlier) + 1, context)
    for event in draft.comparison.events + [candidate.event for candidate in draft.candidates]:
        del event.items[REPORTED_ITEMS:]
    sides = history.take_points([len(earlier), len(earlier) + 1])
    return draft, replace(compare(sides, 1, context), events=[]) if earlier else None


def _earlier(before: Snapshot, after: Snapshot) -> list[Snapshot]:
    """The runs that led up to the first side, which show its noise, and its cold times when it was warm."""
    if before.run.role != Role.HISTORY or (after.run.position <= before.run.position and not after.run.pull):
        return []
    runs = branch_runs(before.stream, before.run.branch).filter(position__lt=before.run.position).reverse()
    keys = runs.values_list("key", flat=True)[: earlier_count(before)]
    return [part for part in snapshots_of(before.stream, keys) if not part.thinned]


def _with_own_figures(judged: Comparison, own: Comparison) -> Comparison:
    """`judged` starts from what the first side usually takes, so its causes hold only where that run was usual."""
    gap = (own.after - own.before) - (judged.after - judged.before)
    breakdown = netted(judged.breakdown | {"unexplained": judged.breakdown["unexplained"] + gap})
    if abs(gap) > USUAL_SHARE * own.before:
        breakdown = own.breakdown
    usual, took, notes = judged.wall_before, own.wall_before, judged.notes
    if usual and took and min(abs(took - usual), abs((own.wall_after or took) - took)) > USUAL_SHARE * took:
        notes = [*notes, Remark("unusual before", {"usual": usual})]
    return replace(judged, before=own.before, after=own.after, breakdown=breakdown, deltas=own.deltas, notes=notes)
