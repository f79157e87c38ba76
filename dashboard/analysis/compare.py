"""A run against the history that it was built on: a pull request, or one report against another."""

import numpy as np

from dashboard.analysis.detectors.builds import splits
from dashboard.analysis.finding_types import REGRESSING_TYPES, detectors
from dashboard.analysis.model.context import Context
from dashboard.analysis.model.events import PARTS, Comparison, Event
from dashboard.analysis.model.history import History
from dashboard.analysis.model.moves import follow_moves
from dashboard.analysis.pull import doubts
from dashboard.analysis.pull.breakdown import largest_deltas, latest_seconds, split_up, total_up
from dashboard.analysis.pull.cache_notes import cache_notes
from dashboard.analysis.pull.draft import Draft
from dashboard.analysis.pull.items import LEAST_JOB_SHARE, watch_items
from dashboard.analysis.pull.peers import Peers
from dashboard.analysis.pull.steady import add_steady_changes, steady_evidence, with_steady_runner
from dashboard.analysis.pull.suspects import Inquiry, inherited_events, item_suspects, whole_job_suspects
from dashboard.analysis.pull.weighing import weigh
from dashboard.analysis.pull.whole_job import movements_of, read_whole_job
from dashboard.analysis.stats.amounts import FEW_RUNS
from dashboard.analysis.stats.robust import Ints
from dashboard.analysis.timings.fit import Timings, fit_timings
from dashboard.analysis.timings.judged import counted_items
from dashboard.analysis.timings.whole_job import waited_seconds
from dashboard.units import counted, duration
from ingest.schema.kinds import Level

SPIKE = float(np.log(1.5))  # no scatter is wide enough to call a job that rose this far unchanged
WATCHED_ITEMS = 500  # the longest are evidence for the pull request's other jobs


def compare(history: History, head: int, context: Context) -> Comparison:
    """One job alone. `points[:head]` is the base branch up to the commit that the run was built on; the rest are the
    run's attempts."""
    return weigh([draft_comparison(history, head, context)])[0]


def draft_comparison(history: History, head: int, context: Context, other_pulls: History | None = None) -> Draft:
    """The same, ready to be weighed with the run's other jobs. `other_pulls` has one earlier run of each."""
    if head >= len(history.points):
        return Draft(Comparison("inconclusive", doubts=["The run has no measurements."]))
    history = follow_moves(history.with_new_run_at(head))
    timings = fit_timings(history, context.thresholds)
    events = [event for detector in detectors().values() for event in detector.on_pull(history, head, timings, context)]
    if not head:
        return Draft(_without_base(history, events))
    events += splits.judge_splits(history, head, timings, context)
    base_starts = [history.points[start].started.timestamp() for start in timings.starts.tolist() if start < head]
    peers = Peers.of(other_pulls, base_starts) if other_pulls and other_pulls.points else None

    job = read_whole_job(timings, head, peers)
    shard_seconds = float(np.nan_to_num(job.usual[0])) / len(history.points[head].jobs)
    least_seconds = max(context.thresholds.min_seconds, LEAST_JOB_SHARE * shard_seconds)
    fine = (counted_items(history) & history.at_level(Level.FINE)).any()
    watched = watch_items(timings, head, least_seconds, peers) if fine else []
    just_changed = job.inherited or any(part.inherited.any() for part in watched)
    recent_runs = 1 if just_changed else FEW_RUNS
    steady = steady_evidence(timings, head)
    totals = with_steady_runner(total_up(timings, head, recent_runs, job, watched), steady)
    inquiry = Inquiry(timings, head, job, watched, totals, _told_items(history, events), steady)

    draft = Draft(_figures(inquiry, events), runs=len(base_starts), pulls=len(job.peer_sizes))
    job_movements = movements_of(job, timings, peers)
    draft.movements, draft.suspects = item_suspects(inquiry)
    add_steady_changes(draft, inquiry)
    draft.movements += job_movements.values()
    if not any("split" in event.evidence for event in events):
        draft.suspects += whole_job_suspects(inquiry, job_movements)
    if not _can_be_faster(draft.comparison, inquiry):
        draft.suspects = [suspect for suspect in draft.suspects if suspect.sign > 0]
    _note_rise(draft, inquiry)
    _set_cache_apart(draft)
    _note_watched(draft, inquiry)
    return draft


def _without_base(history: History, events: list[Event]) -> Comparison:
    after = float(np.nansum(latest_seconds(history, 0), dtype=np.float64))
    found = Comparison("inconclusive", 0.0, after, dict.fromkeys(PARTS, 0.0) | {"added": after}, events)
    found.doubts, found.wall_after = ["There is no run to compare with."], float(waited_seconds(history)[-1])
    found.wall_after = None if np.isnan(found.wall_after) else found.wall_after
    return found


def _told_items(history: History, events: list[Event]) -> Ints:
    """The parts of a split file, and what a new graph break or recompile costs, are the change's own work."""
    own_work = [event for event in events if "split" in event.evidence or event.type == "graph-breaks"]
    return np.flatnonzero(np.isin(history.items, [item.item for event in own_work for item in event.items]))


def _figures(inquiry: Inquiry, events: list[Event]) -> Comparison:
    timings, totals = inquiry.timings, inquiry.totals
    found = Comparison("inconclusive", events=events + inherited_events(inquiry), notes=_notes(inquiry))
    found.notes += cache_notes(timings.history, inquiry.head, events)
    found.before, found.after = (float(np.nansum(side, dtype=np.float64)) for side in (totals.before, totals.after))
    found.breakdown, found.deltas = split_up(totals, inquiry.told), largest_deltas(timings.history, totals)
    found.wall_before, found.wall_after = doubts.wall_times(inquiry)
    comparable = not np.isnan(totals.before + totals.after).all() or (found.wall_before and found.wall_after)
    doubt = doubts.unfinished(inquiry, found.wall_before or 0) or doubts.unjudged(inquiry)
    found.doubts = [doubt] if doubt else [] if comparable else ["Nothing in it can be compared with the base."]
    return found


def _can_be_faster(found: Comparison, inquiry: Inquiry) -> bool:
    """Not if people waited longer, or if the run lacked its cache or did something worse."""
    cold = np.any(inquiry.timings.warmth.cold_jobs, axis=1)
    unusually_cold = cold[-1] and 2 * cold[: inquiry.head].sum() < inquiry.head
    longer = (found.wall_after or 0) > (found.wall_before or np.inf)
    worse = any(event.type in REGRESSING_TYPES and not event.inherited for event in found.events)
    return not (unusually_cold or longer or worse)


def _note_rise(draft: Draft, inquiry: Inquiry) -> None:
    job, factor = inquiry.job, inquiry.all_over()
    excuse = inquiry.excuse()
    cold = bool(inquiry.watched) and inquiry.watched[-1].cold
    known_runner = factor > 1 and job.took[0] < job.slowest * np.exp(inquiry.timings.least_size)
    if factor > 1 and (job.moved(1) or cold):
        # The items go by the base's last few runners, which may have been quick ones. The wall time has the last word.
        rise = np.log(factor) if cold else min(np.log(factor), job.sizes[0])
        draft.rise, draft.rise_doubt = float(rise), doubts.all_over(inquiry, factor)
    elif (job.moved(1) or (job.sizes[0] >= SPIKE and not known_runner)) and excuse in (None, "runner"):
        draft.rise, draft.rise_doubt = float(job.sizes[0]), doubts.spike(inquiry)


def _set_cache_apart(draft: Draft) -> None:
    """What the cache did is no one's regression. Nor does it show that the compiles are as quick as they were."""
    for suspect in [suspect for suspect in draft.suspects if suspect.event.cause == "cache"]:
        draft.suspects.remove(suspect)
        draft.comparison.breakdown["cache"] += suspect.part_seconds
        draft.comparison.breakdown["unexplained"] -= suspect.part_seconds
        draft.rise_doubt = doubts.less_cached(suspect.event)


def _note_watched(draft: Draft, inquiry: Inquiry) -> None:
    items = inquiry.timings.history.items
    for watched in inquiry.watched:
        draft.watched += items[watched.columns[np.argsort(-watched.took)[:WATCHED_ITEMS]]].tolist()
        draft.moved += items[watched.columns[np.abs(watched.score) > 1][:WATCHED_ITEMS]].tolist()


def _notes(inquiry: Inquiry) -> list[str]:
    timings: Timings = inquiry.timings
    notes, runs = [], int(timings.run_of[inquiry.head - 1]) + 1
    if len(timings.seconds) == 2:
        notes.append("One sample each is weak evidence: only large changes can be told from noise.")
    elif runs < FEW_RUNS:
        notes.append(f"Too little history ({counted(runs, 'run')}): only large changes can be told from noise.")
    habit, usual = float(inquiry.job.habit[0]), float(inquiry.job.usual[0])
    if abs(habit) >= usual / 4:
        notes.append(
            f"It takes about {duration(usual)} on every recent pull request and {duration(usual - habit)} on the base"
            " branch, so it is held against the former."
        )
    return notes
