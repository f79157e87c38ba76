"""Keeps a branch's finding of slow creep against its pin."""

from django.db.models import Q

from dashboard.analysis.model.context import Context
from dashboard.analysis.model.events import Event
from dashboard.analysis.pinned import judge_drift
from dashboard.findings import storing
from dashboard.findings.backlog import BranchBacklog
from dashboard.findings.pinned_runs import runs_for_pin
from dashboard.findings.sizing import SAMPLED_RUNS, tiling_of
from dashboard.findings.writing import writing
from dashboard.loading import HistoryReader, branch_runs, runs_of
from dashboard.models import Finding, Pin
from dashboard.signals import finding_opened
from ingest.models import Run, Stream


def judge(stream: Stream, branch: str, backlog: BranchBacklog, context: Context) -> None:
    pin = Pin.objects.governing(stream, branch)
    pinned = runs_for_pin(pin, runs_of(stream)) if pin and pin.run.branch == branch else []
    stored = list(stream.findings.filter(branch=branch, type="drift").order_by("pk"))
    if not pinned and not stored:
        return
    events, runs = [], {}
    later = branch_runs(stream, branch).filter(position__gt=pinned[-1].position) if pinned else None
    if later is not None and (first := later.first()):
        half = tiling_of(stream, later.reverse()[:SAMPLED_RUNS]).runs // 2
        pinned = pinned[-half:]
        history = HistoryReader(stream).history(pinned + list(later.reverse()[:half])[::-1])
        events = judge_drift(history, len(pinned) - 1, context, _change_points_since(stream, branch, pinned[-1]))
        runs = {"previous_run_id": pinned[-1].pk, "first_run_id": first.pk}
    place = {"repository_id": stream.repository_id, "stream_id": stream.pk, "branch": branch}
    with writing(stream):
        # A decision about creep since one pin says nothing of creep since another.
        same_pin = [finding for finding in stored if finding.previous_run_id == runs.get("previous_run_id")]
        storing.claim([], [(finding, storing.as_event(finding)) for finding in stored if finding not in same_pin])
        claimed = storing.claim(events, [(finding, storing.as_event(finding)) for finding in same_pin])
        for event, old in zip(events, claimed, strict=True):
            finding = storing.keep(old, **place, **runs, **storing.content_of(event))
            if old is None and backlog.live_since:
                finding_opened.send(Finding, finding=finding)


def _change_points_since(stream: Stream, branch: str, pinned: Run) -> list[Event]:
    since = stream.findings.filter(branch=branch, withdrawn=False, first_run__position__gt=pinned.position)
    return [
        storing.as_event(change_point)
        for change_point in since.filter(Q(type="regression", over=False) | Q(type="improvement"))
    ]
