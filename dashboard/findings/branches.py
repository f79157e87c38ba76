"""Judges a stream's history on one branch, from the first window that changed."""

from bisect import bisect_left
from dataclasses import dataclass, replace
from typing import Any

from django.db.models import Q, QuerySet

from dashboard.analysis.branch import take_apart
from dashboard.analysis.model.context import Context
from dashboard.analysis.model.events import Conclusion, Event
from dashboard.analysis.windows import SLACK, judge_window
from dashboard.facts.conclusions import unit_costs
from dashboard.findings import storing
from dashboard.findings.backlog import BranchBacklog
from dashboard.findings.content import content_of
from dashboard.findings.sizing import SAMPLED_RUNS, tiling_of
from dashboard.findings.writing import writing
from dashboard.loading import HistoryReader, branch_runs
from dashboard.models import Finding
from dashboard.signals import finding_opened
from ingest.models import Run, Stream

REVEALED_WITHIN = 25  # runs


@dataclass
class Tail:
    """A branch's runs from position `offset` on."""

    runs: list[Run]
    offset: int

    def __post_init__(self) -> None:
        self._positions = {run.pk: self.offset + index for index, run in enumerate(self.runs)}

    def run_id(self, position: int | None) -> int | None:
        inside = position is not None and 0 <= position - self.offset < len(self.runs)
        return self.runs[position - self.offset].pk if inside and position is not None else None

    def part(self, span: range) -> tuple[list[Run], int]:
        start = max(span.start, self.offset)
        return self.runs[start - self.offset : max(span.stop - self.offset, 0)], start

    def position_of(self, run: Run) -> int:
        """Of a run before the tail, some position before it."""
        if run.pk in self._positions:
            return self._positions[run.pk]
        index = bisect_left(self.runs, run.position, key=lambda other: other.position)
        return self.offset + index if index else self.offset - SLACK - 1

    def as_event(self, finding: Finding) -> Event:
        end = self.position_of(finding.end_run) if finding.end_run else None
        return storing.as_event(finding, self.position_of(finding.first_run), end)


def judge(stream: Stream, branch: str, backlog: BranchBacklog, context: Context) -> None:
    runs = branch_runs(stream, branch)
    tiling = tiling_of(stream, runs.reverse()[:SAMPLED_RUNS])
    thinned = _count_up_to_thinned(stream, runs)
    # What began too soon after the thinned runs could not be found again, so it is final as well.
    final = thinned and thinned + tiling.ahead
    last = tiling.last(runs.count())
    changed = tiling.first_holding(runs.filter(position__lt=backlog.since).count())
    windows = range(min(max(changed, final // tiling.core), last), last + 1)
    offset = max(tiling.span_of(windows.start).start, thinned)
    tail = Tail(list(runs[offset:]), offset)
    settled, revisable = _stored(stream, branch, tail, tiling.core_of(windows.start).start, final)

    events, reader = [event for _, event in settled], HistoryReader(stream)
    costs = unit_costs(stream, branch)
    context = replace(context, unit_costs=costs.latest())
    found_in: list[int] = []
    conclusions: list[Conclusion] = []
    for window in windows:
        core, (part, start) = tiling.core_of(window), tail.part(tiling.span_of(window))
        owned = range(max(core.start, final), core.stop)
        if part:
            new, jobs = judge_window(take_apart(reader.history(part), context), start, owned, events, context)
            events += new
            conclusions += jobs
            found_in += [core.start] * (len(events) - len(settled) - len(found_in))

    found = events[len(settled) :]
    with writing(stream):
        storing.keep_conclusions(conclusions)
        storing.keep_unit_costs(costs, conclusions)
        for finding, event in settled:
            if finding.end_run is None or tail.position_of(finding.end_run) >= offset:
                storing.update(finding, **_ending(event, tail))
        place = {"repository_id": stream.repository_id, "stream_id": stream.pk, "branch": branch}
        for event, window, old in zip(found, found_in, storing.claim(found, revisable), strict=True):
            finding = storing.keep(old, **place, **content_of(event), **_runs(event, tail), window=window)
            if old is None and _is_news(event, backlog, tail, context):
                finding_opened.send(Finding, finding=finding)


def _count_up_to_thinned(stream: Stream, runs: QuerySet[Run]) -> int:
    """By branch, since a slow one keeps its detail while a busy one is thinned."""
    if not stream.frozen_before:
        return 0
    last = runs.filter(position__lt=stream.frozen_before, jobs__job_name__stream=stream, jobs__thinned=True).last()
    return runs.filter(position__lte=last.position).count() if last else 0


def _stored(
    stream: Stream, branch: str, tail: Tail, core_start: int, final: int
) -> tuple[list[tuple[Finding, Event]], list[tuple[Finding, Event]]]:
    """The findings that reach into the tail: those whose beginning stands, and those that are judged anew."""
    findings: QuerySet[Finding] = stream.findings.filter(branch=branch, pull=None).exclude(type="drift")
    if tail.offset and tail.runs:
        findings = findings.filter(Q(end_run=None) | Q(end_run__position__gte=tail.runs[0].position))
    settled, revisable = [], []
    for finding in findings.select_related("first_run", "end_run").order_by("pk"):
        event = tail.as_event(finding)
        if max(finding.window, event.first) >= core_start and not (final and event.first < final):
            revisable.append((finding, event))
        elif not finding.withdrawn:
            settled.append((finding, event))
    return settled, revisable


def _ending(event: Event, tail: Tail) -> dict[str, Any]:
    end = tail.run_id(event.end)
    return {"end_run_id": end, "over": end is not None}


def _runs(event: Event, tail: Tail) -> dict[str, Any]:
    beginning = {"previous_run_id": tail.run_id(event.first - 1), "first_run_id": tail.run_id(event.first)}
    return beginning | _ending(event, tail)


def _is_news(event: Event, backlog: BranchBacklog, tail: Tail, context: Context) -> bool:
    """A change shows some runs after it begins. Beside a backfill, only the very latest can be told from its finds."""
    if backlog.live_since is None:
        return False
    delay = context.thresholds.min_runs if backlog.backfilled else REVEALED_WITHIN
    return event.first >= tail.position_of(Run(position=backlog.live_since)) - delay
