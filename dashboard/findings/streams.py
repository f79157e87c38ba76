"""Brings one stream's findings and comparisons up to date with its stored jobs."""

from collections.abc import Iterator
from contextlib import suppress

from dashboard.findings import affected, branches, drift
from dashboard.findings.backlog import Backlog, read_backlog
from dashboard.findings.pulls import PullJudge
from dashboard.findings.scheduling import request_analysis
from dashboard.findings.tying import tie_findings
from dashboard.findings.writing import writing
from dashboard.loading import load_context
from dashboard.signals import stream_judged
from ingest.models import Change, Stream, Work

PULLS_AT_ONCE = 100
_IDS_PER_QUERY = 5000


def analyse(work: Work) -> None:
    with suppress(Stream.DoesNotExist):  # It was merged into another, which has its changes now.
        stream = Stream.objects.select_related("repository", "counterpart").get(pk=int(work.key))
        backlog = read_backlog(stream)
        if backlog.change_ids:
            _catch_up(stream, backlog)


def _catch_up(stream: Stream, backlog: Backlog) -> None:
    context = load_context(stream.repository)
    affected.widen(stream, backlog)
    pulls = PullJudge(stream, context)
    for numbers, live in _in_turns(stream, backlog):
        pulls.judge(numbers, live=live)
    del pulls  # it holds a window's measurements
    for branch, behind in backlog.branches.items():
        branches.judge(stream, branch, behind, context)
        drift.judge(stream, branch, behind, context)
    with writing(stream):
        tie_findings(stream.repository)
        for comparison in affected.elsewhere(stream, backlog):
            if name := comparison.stream.job_names.first():
                Change.objects.create(job_name=name, pull=comparison.pull)
                request_analysis(stream.repository, comparison.stream_id, live=True)
        for first in range(0, len(backlog.change_ids), _IDS_PER_QUERY):
            Change.objects.filter(pk__in=backlog.change_ids[first : first + _IDS_PER_QUERY]).delete()
        stream_judged.send(Stream, stream=stream, branches=list(backlog.branches))


def _in_turns(stream: Stream, backlog: Backlog) -> Iterator[tuple[list[int], bool]]:
    """Pull requests, and whether someone is waiting for them. A backfill may bring hundreds, so one whose run finishes
    meanwhile is slipped in."""
    last_change = max(backlog.change_ids)
    if backlog.live_pulls:
        yield affected.newest_first(stream, backlog.live_pulls), True
    rest = affected.newest_first(stream, backlog.pulls - backlog.live_pulls)
    for first in range(0, len(rest), PULLS_AT_ONCE):
        news = Change.objects.filter(job_name__stream=stream, pk__gt=last_change, live=True)
        newcomers = dict(news.values_list("pk", "pull"))
        last_change = max(newcomers, default=last_change)
        if numbers := [number for number in set(newcomers.values()) if number]:
            yield numbers, True
        yield rest[first : first + PULLS_AT_ONCE], bool(backlog.live_pulls)
