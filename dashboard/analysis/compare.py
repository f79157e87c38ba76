"""A run against the history that it was built on: a pull request, or one report against another."""

import numpy as np

from dashboard.analysis.detectors.builds import splits
from dashboard.analysis.finding_types import REGRESSING_TYPES, detectors
from dashboard.analysis.model.context import Context
from dashboard.analysis.model.events import PARTS, Comparison, Event, Remark
from dashboard.analysis.model.history import History
from dashboard.analysis.model.moves import follow_moves
from dashboard.analysis.pull import doubts
from dashboard.analysis.pull.breakdown import largest_deltas, latest_seconds, split_up, total_up
from dashboard.analysis.pull.candidates import Inquiry, inherited_events, item_candidates, whole_job_candidates
from dashboard.analysis.pull.draft import Draft
from dashboard.analysis.pull.items import LEAST_JOB_SHARE, anchor_runner, watch_items
from dashboard.analysis.pull.notes import notes_on, shard_change
from dashboard.analysis.pull.peers import Peers
from dashboard.analysis.pull.weighing import weigh
from dashboard.analysis.pull.whole_job import LUCK, movements_of, read_whole_job
from dashboard.analysis.pull.work import split_by_work, work_candidates, work_of_pull
from dashboard.analysis.stats import robust
from dashboard.analysis.stats.amounts import FEW_RUNS
from dashboard.analysis.stats.robust import Mask
from dashboard.analysis.timings.fit import fit_timings
from dashboard.analysis.timings.whole_job import waited_seconds

WATCHED_ITEMS = 500  # the longest are evidence for the pull request's other jobs


def compare(history: History, head: int, context: Context) -> Comparison:
    """One job alone. `points[:head]` is the base branch up to the commit that the run was built on; the rest are the
    run's attempts."""
    return weigh([draft_comparison(history, head, context)])[0]


def draft_comparison(history: History, head: int, context: Context, other_pulls: History | None = None) -> Draft:
    """The same, ready to be weighed with the run's other jobs. `other_pulls` has one earlier run of each."""
    if head >= len(history.points):
        return Draft(Comparison("inconclusive", doubts=[Remark("no measurements")]))
    history = follow_moves(history.with_new_run_at(head))
    timings = fit_timings(history, context.thresholds)
    if head and history.counts_fine_items:
        anchor_runner(timings, head)
    events = [event for detector in detectors().values() for event in detector.on_pull(history, head, timings, context)]
    if not head:
        return Draft(_without_base(history, events))
    events += splits.judge_splits(history, head, timings, context)
    base_starts = [history.points[start].started for start in timings.starts.tolist() if start < head]
    peers = Peers.of(other_pulls, history.points[head], base_starts) if other_pulls and other_pulls.points else None

    job = read_whole_job(timings, head, peers)
    shard_seconds = robust.total(job.usual[:1]) / len(history.points[head].jobs)
    least_seconds = max(context.thresholds.min_seconds, LEAST_JOB_SHARE * shard_seconds)
    fine = history.counts_fine_items
    watched = watch_items(timings, head, least_seconds, peers) if fine else []
    just_changed = job.inherited or any(part.inherited.any() for part in watched)
    recent_runs = 1 if just_changed else FEW_RUNS
    work = work_of_pull(timings, head)
    totals = split_by_work(total_up(timings, head, recent_runs, job, watched), work)
    inquiry = Inquiry(timings, head, job, watched, totals, _told_items(history, events), work)

    draft = Draft(_figures(inquiry, events, context), runs=len(base_starts), pulls=len(job.peer_sizes))
    job_movements = movements_of(job, timings, peers)
    draft.movements, draft.candidates = item_candidates(inquiry)
    draft.movements += job_movements.values()
    if draft.comparison.reason != "shards" and not any("split" in event.evidence for event in events):
        draft.candidates += whole_job_candidates(inquiry, job_movements)
    if any(candidate.sign < 0 for candidate in draft.candidates) and not _can_be_faster(draft.comparison, inquiry):
        draft.candidates = [candidate for candidate in draft.candidates if candidate.sign > 0]
    draft.candidates[:0], draft.by_work = work_candidates(inquiry), work.known
    _note_rise(draft, inquiry)
    _set_cache_apart(draft, items_judged=bool(fine and timings.cold[head:].any()))
    _note_watched(draft, inquiry)
    return draft


def _without_base(history: History, events: list[Event]) -> Comparison:
    after = robust.total(latest_seconds(history, 0))
    found = Comparison("inconclusive", 0.0, after, dict.fromkeys(PARTS, 0.0) | {"added": after}, events)
    found.doubts, found.wall_after = [Remark("no base")], float(waited_seconds(history)[-1])
    found.wall_after = None if np.isnan(found.wall_after) else found.wall_after
    return found


def _told_items(history: History, events: list[Event]) -> Mask:
    """The parts of a split file, and what a new graph break or recompile costs, are the change's own work."""
    return _items_of(history, [event for event in events if "split" in event.evidence or event.type == "graph-breaks"])


def _items_of(history: History, events: list[Event]) -> Mask:
    items = [item.item for event in events for item in event.items]
    return np.isin(history.items, items) if items else np.zeros(len(history.items), np.bool_)


def _figures(inquiry: Inquiry, events: list[Event], context: Context) -> Comparison:
    timings, totals = inquiry.timings, inquiry.totals
    found = Comparison(
        "inconclusive", events=events + inherited_events(inquiry), notes=notes_on(inquiry, events, context)
    )
    found.before, found.after = totals.sums
    split = _items_of(timings.history, [event for event in events if "split" in event.evidence])
    breaks = sum(event.seconds_lost or 0 for event in events if event.type == "graph-breaks" and not event.inherited)
    found.breakdown, found.deltas = split_up(totals, split, breaks), largest_deltas(timings.history, totals)
    found.reason = _reason(inquiry, found)
    found.wall_before, found.wall_after = doubts.wall_times(inquiry)
    comparable = (found.wall_before and found.wall_after) or not np.isnan(totals.before + totals.after).all()
    doubt = doubts.unfinished(inquiry, found.wall_before or 0) or doubts.unjudged(inquiry)
    found.reason = "unfinished" if doubt and doubt.kind == "unfinished" else found.reason
    found.doubts = [doubt] if doubt else [] if comparable else [Remark("nothing comparable")]
    return found


def _reason(inquiry: Inquiry, found: Comparison) -> str:
    """Why the job's time moved, other than by a finding."""
    if reason := "shards" if shard_change(inquiry) else inquiry.excuse:
        return reason
    if inquiry.work.known and 0 < found.after - found.before <= 2 * found.breakdown["cache"]:
        return "cache"  # a rebuild that is usual among the cold runs
    return "same work" if inquiry.job.rise > 0 and inquiry.work.same.any() else ""


def _can_be_faster(found: Comparison, inquiry: Inquiry) -> bool:
    """Not if people waited longer, or if the run lacked its cache or did something worse."""
    cold = inquiry.timings.cold_points
    unusually_cold = cold[-1] and 2 * cold[: inquiry.head].sum() < inquiry.head
    longer = (found.wall_after or 0) > (found.wall_before or np.inf)
    worse = any(event.type in REGRESSING_TYPES and not event.inherited for event in found.events)
    return not (unusually_cold or longer or worse)


def _note_rise(draft: Draft, inquiry: Inquiry) -> None:
    job, factor = inquiry.job, inquiry.all_over()
    excuse = inquiry.excuse
    cold = bool(inquiry.watched) and inquiry.watched[-1].cold
    known_runner = factor > 1 and job.took[0] < job.base.slowest * np.exp(inquiry.timings.least_size)
    if factor > 1 and (job.moved(1) or cold):
        # The items go by the base's last few runners, which may have been quick ones. The wall time has the last word.
        rise = np.log(factor) if cold else min(np.log(factor), job.sizes[0])
        draft.rise, draft.rise_doubt = float(rise), doubts.all_over(inquiry, factor)
    elif (job.moved(1) or (job.sizes[0] >= LUCK and not known_runner)) and excuse in (None, "runner"):
        draft.rise, draft.rise_doubt = float(job.sizes[0]), doubts.spike(inquiry)
    elif excuse == "added" and inquiry.parallelism == 1 and (rest := job.rise - sum(inquiry.innocent.values())) > 0:
        # New tests excuse their own time, and no more.
        draft.rise, draft.rise_doubt = float(np.log1p(rest / job.usual[0])), doubts.spike(inquiry)


def _set_cache_apart(draft: Draft, *, items_judged: bool) -> None:
    """What the cache did is no one's regression. Nor does it show that the compiles are as quick as they were."""
    for candidate in [candidate for candidate in draft.candidates if candidate.event.cause == "cache"]:
        draft.candidates.remove(candidate)
        draft.comparison.breakdown["cache"] += candidate.part_seconds
        draft.comparison.breakdown["unexplained"] -= candidate.part_seconds
        if candidate.sign > 0 and "hit_rate" in candidate.event.evidence:
            draft.rise_doubt = None if items_judged else Remark("less cached", event=candidate.event)


def _note_watched(draft: Draft, inquiry: Inquiry) -> None:
    items = inquiry.timings.history.items
    for watched in inquiry.watched:
        draft.watched += items[watched.columns[np.argsort(-watched.took)[:WATCHED_ITEMS]]].tolist()
        draft.moved += items[watched.columns[np.abs(watched.score) > 1][:WATCHED_ITEMS]].tolist()
