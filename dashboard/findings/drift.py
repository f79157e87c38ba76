"""Keeps a branch's finding of slow creep: of its items against a pin, or without one of the job as a whole."""

from collections import defaultdict

import numpy as np
from django.db.models import F, Q

from dashboard.analysis.detectors.slowdowns.creep import describe_creep, find_creep
from dashboard.analysis.model.context import Context
from dashboard.analysis.model.events import Event
from dashboard.analysis.pinned import judge_drift
from dashboard.analysis.stats.amounts import SIDE_RUNS
from dashboard.facts.jobs import LENGTH
from dashboard.findings import storing
from dashboard.findings.backlog import BranchBacklog
from dashboard.findings.content import content_of
from dashboard.findings.pinned_runs import runs_for_pin
from dashboard.findings.sizing import SAMPLED_RUNS, tiling_of
from dashboard.findings.writing import writing
from dashboard.loading import HistoryReader, branch_runs, runs_of
from dashboard.models import Finding, Pin
from dashboard.signals import finding_opened
from ingest.models import Job, Run, Stream
from ingest.schema.conclusions import ended_well

CREEP_RUNS = 500
COSTLY_TYPES = ("regression", "cache-miss", "failure")  # a failure costs what its time-out takes

Found = tuple[list[Event], dict[str, int]]  # and the runs on both sides of where it starts


def judge(stream: Stream, branch: str, backlog: BranchBacklog, context: Context) -> None:
    pin = Pin.objects.governing(stream, branch)
    pinned = runs_for_pin(pin, runs_of(stream)) if pin and pin.run.branch == branch else []
    events, runs = _since_pin(stream, branch, pinned, context) if pinned else _since_lowest(stream, branch)
    stored = list(stream.findings.filter(branch=branch, type="drift").order_by("pk"))
    if not events and not stored:
        return
    place = {"repository_id": stream.repository_id, "stream_id": stream.pk, "branch": branch}
    # A decision about creep since one pin says nothing of creep since another.
    alike = [
        finding
        for finding in stored
        if (finding.previous_run_id == runs.get("previous_run_id") if pinned else "creep" in finding.evidence)
    ]
    with writing(stream):
        storing.claim([], [(finding, storing.as_event(finding)) for finding in stored if finding not in alike])
        claimed = storing.claim(events, [(finding, storing.as_event(finding)) for finding in alike])
        for event, old in zip(events, claimed, strict=True):
            finding = storing.keep(old, **place, **runs, **content_of(event))
            if old is None and backlog.live_since:
                finding_opened.send(Finding, finding=finding)


def _since_pin(stream: Stream, branch: str, pinned: list[Run], context: Context) -> Found:
    later = branch_runs(stream, branch).filter(position__gt=pinned[-1].position)
    if not (first := later.first()):
        return [], {}
    half = tiling_of(stream, later.reverse()[:SAMPLED_RUNS]).runs // 2
    pinned = pinned[-half:]
    history = HistoryReader(stream).history(pinned + list(later.reverse()[:half])[::-1])
    since = stream.findings.filter(branch=branch, withdrawn=False, first_run__position__gt=pinned[-1].position)
    changes = map(storing.as_event, since.filter(Q(type="regression", over=False) | Q(type="improvement")))
    events = judge_drift(history, len(pinned) - 1, context, list(changes))
    return events, {"previous_run_id": pinned[-1].pk, "first_run_id": first.pk}


def _since_lowest(stream: Stream, branch: str) -> Found:
    """From the jobs' totals, which reach further back than a window does."""
    recent = dict(branch_runs(stream, branch).filter(attempt=1).reverse().values_list("pk", "position")[:CREEP_RUNS])
    times: dict[int, list[float]] = defaultdict(list)
    jobs = Job.objects.filter(run__in=recent, job_name__stream=stream)
    for run, conclusion, seconds in jobs.values_list("run", "conclusion", LENGTH):
        times[run].append((seconds or np.nan) if ended_well(conclusion) else np.nan)
    ids = [run for run in reversed(recent) if sum(times[run]) > 0]
    costly = stream.findings.filter(branch=branch, withdrawn=False, over=False, type__in=COSTLY_TYPES)
    costs = list(costly.values_list("first_run__position", F("seconds_lost") * F("paid_share")))
    explained = [sum(lost or 0 for began, lost in costs if began > recent[run]) for run in ids]
    if not (creep := find_creep(np.array([sum(times[run]) for run in ids]), np.array(explained))):
        return [], {}
    chosen = [*ids[creep.lowest.start : creep.lowest.stop], *ids[-SIDE_RUNS:]]
    previous, first = ids[creep.first - 1 : creep.first + 1]
    runs = Run.objects.in_bulk([*chosen, previous, first])
    history = HistoryReader(stream).history([runs[pk] for pk in chosen])
    event = describe_creep(history, creep, (runs[previous].sha, runs[first].sha))
    return [event], {"previous_run_id": previous, "first_run_id": first}
