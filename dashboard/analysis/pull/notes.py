"""What is worth saying of a job's run, though it is no finding and changes no verdict."""

from functools import partial

import numpy as np

from dashboard.analysis.explain.inside.bypasses import explain_bypasses
from dashboard.analysis.explain.inside.inspection import Inspection
from dashboard.analysis.explain.inside.key_parts import explain_key
from dashboard.analysis.model.compiles.pairs import really_compiled
from dashboard.analysis.model.context import Context
from dashboard.analysis.model.events import Event, Remark
from dashboard.analysis.model.history import History
from dashboard.analysis.model.items import subject_of
from dashboard.analysis.pull.candidates import Inquiry
from dashboard.analysis.stats.amounts import FEW_RUNS, NEARLY_ALL
from dashboard.analysis.timings.changes import large_enough
from dashboard.analysis.timings.cold_build import cold_build

_EXPLAINERS = {"bypasses": explain_bypasses, "key_parts": explain_key}  # by the evidence that each leaves


def notes_on(inquiry: Inquiry, events: list[Event], context: Context) -> list[Remark]:
    found = (
        partial(_cold_build, context),
        _history,
        _base_moved,
        _offset,
        shard_change,
        _same_work,
        _slight_work,
        _added,
    )
    return [note for find in found if (note := find(inquiry))] + _cache_notes(inquiry, events)


def _cold_build(context: Context, inquiry: Inquiry) -> Remark | None:
    """The base's, and that with the work which this run added or took away."""
    history, work = inquiry.timings.history, inquiry.work
    if not work.known or work.change(inquiry.timings, work.unclear):
        return None
    start = _enough_for_a_cold_build(history, inquiry.head)
    recent = history.take_points(range(start, len(history.points))) if start else history
    if not (build := cold_build(recent, context.unit_costs)):
        return None
    before, after = build.seconds[inquiry.head - 1 - start], build.seconds[-1]
    came_and_went = np.nansum(after[np.isnan(before)]) - np.nansum(before[np.isnan(after)])
    change = float(np.nansum((work.after - work.before)[build.columns][~work.unclear[build.columns]]) + came_and_went)
    total = float(np.nansum(before))
    return (
        Remark("cold build", {"sides": (total, total + change), "same": abs(change) < total / 200}) if total else None
    )


def _enough_for_a_cold_build(history: History, head: int) -> int:
    """The point from which on the base has each unit's last few compiles, and its last mention."""
    needed = np.zeros(head, np.bool_)
    for cells, wanted in ((really_compiled(history)[:head], FEW_RUNS), (history.present()[:head], 1)):
        from_here_on = np.cumsum(cells[::-1], axis=0, dtype=np.int16)[::-1]
        needed |= (cells & (from_here_on <= wanted)).any(axis=1)
    return int(needed.argmax())


def _history(inquiry: Inquiry) -> Remark | None:
    if len(inquiry.timings.seconds) == 2 and not inquiry.work.known:
        return Remark("one sample")
    runs = int(inquiry.timings.run_of[inquiry.head - 1]) + 1
    return Remark("little history", {"runs": runs}) if runs < FEW_RUNS and not inquiry.work.known else None


def _base_moved(inquiry: Inquiry) -> Remark | None:
    record = inquiry.job.record
    if not inquiry.job.inherited or any(part.inherited.any() for part in inquiry.watched):
        return None
    return Remark("base moved", {"took": float(record.young[0]), "usual": float(record.older[0])})


def _offset(inquiry: Inquiry) -> Remark | None:
    offset, usual = float(inquiry.job.offset[0]), float(inquiry.job.usual[0])
    return Remark("offset", {"usual": usual, "on_base": usual - offset}) if abs(offset) >= usual / 4 else None


def shard_change(inquiry: Inquiry) -> Remark | None:
    """Fewer shards that still run every test are a new layout. Else some have yet to arrive."""
    history, totals = inquiry.timings.history, inquiry.totals
    before = max(len(point.jobs) for point in history.points[inquiry.timings.starts[-2] : inquiry.head])
    after = len({job.shard for point in history.points[inquiry.head :] for job in point.jobs})
    complete = totals.sums[0] - totals.removed >= NEARLY_ALL * totals.sums[0]
    return Remark("shards", {"before": before, "after": after}) if before != after and complete else None


def _same_work(inquiry: Inquiry) -> Remark | None:
    same, totals = inquiry.work.same, inquiry.totals
    if not inquiry.work.known:
        return None
    usual, took = np.nansum(totals.before[same]), np.nansum(totals.after[same])
    if took <= usual or not large_enough(usual, took, inquiry.timings.thresholds):
        return None
    subject = subject_of(inquiry.timings.history, np.flatnonzero(same))
    return Remark("same work", {"subject": subject, "took": float(took), "usual": float(usual)})


def _slight_work(inquiry: Inquiry) -> Remark | None:
    work, timings = inquiry.work, inquiry.timings
    if not work.more.any() or work.change(timings, work.more):
        return None
    sides = float(work.before[work.more].sum()), float(work.after[work.more].sum())
    return Remark("slight work", {"subject": subject_of(timings.history, np.flatnonzero(work.more)), "sides": sides})


def _added(inquiry: Inquiry) -> Remark | None:
    history, totals = inquiry.timings.history, inquiry.totals
    if not totals.added:
        return None
    new = np.flatnonzero(~history.present()[: inquiry.head].any(axis=0) & (totals.after > 0) & ~inquiry.told)
    if not len(new) or np.isnan(totals.before).all():
        return None
    subject = subject_of(history, new[np.argsort(-totals.after[new], kind="stable")])
    return Remark("added", {"subject": subject, "took": float(totals.after[new].sum())})


def _cache_notes(inquiry: Inquiry, events: list[Event]) -> list[Remark]:
    """Why items missed or bypassed the cache, where that cost too little, or was too expected, to be a finding."""
    history, head = inquiry.timings.history, inquiry.head
    if not history.details:
        return []
    told = {key for event in events if not event.inherited for key in event.evidence.get("inside", ())}
    used_to_hit = np.flatnonzero(history.number("cache_hits")[head - 1] > 0)
    inspection = Inspection(history, head - 1, head, used_to_hit, by_cache=True)
    found = [explain(inspection) for evidence, explain in _EXPLAINERS.items() if evidence not in told]
    return [Remark("inside", {"inside": inside}) for inside in found if inside]
