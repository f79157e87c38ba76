"""The report for two sets of results, with no history."""

from dataclasses import asdict
from datetime import UTC, datetime

from dashboard.analysis.compare import compare
from dashboard.analysis.finding_types import title_of
from dashboard.analysis.model.context import Context
from dashboard.analysis.model.events import Event
from dashboard.analysis.model.history import JobFacts, Point, build_history
from dashboard.reports.report import COPIED, JobReport, Report
from ingest.schema.catalogue import Catalogue
from ingest.schema.changing_ids import with_lasting_names
from ingest.schema.columns import Columns
from ingest.schema.results import Json, Results

LARGEST_ITEMS = 50
_NO_TIME = datetime.fromtimestamp(0, UTC)
# Analysis words its findings for a pull request.
_REWORDED = {
    "this pull request changes": "this change does",
    "this pull request": "this change",
    "on the base branch": "before",
}


def diff_report(before: Results, after: Results, job: str) -> Report:
    catalogue = Catalogue()
    sides = [
        with_lasting_names(results.measurements, catalogue.find(results.measurements)) for results in (before, after)
    ]
    measured = [[Columns.from_measurements(side, catalogue.add(side))] for side in sides]
    points = [
        Point(1, "BEFORE", _NO_TIME, [_facts(before, job)], run=1),
        Point(2, "AFTER", _NO_TIME, [_facts(after, job)], run=2, event="pull_request", pull=1),
    ]
    found = compare(build_history(points, measured, catalogue), 1, Context())
    findings, deltas = [_finding(event) for event in found.events], [asdict(delta) for delta in found.deltas]
    return Report([JobReport(job, findings=findings, deltas=deltas, **{name: getattr(found, name) for name in COPIED})])


def _facts(results: Results, job: str) -> JobFacts:
    return JobFacts(
        job,
        seconds=results.seconds,
        conclusion="success",
        caches=results.caches,
        environment=results.environment,
        formats=frozenset(results.formats),
    )


def _finding(event: Event) -> Json:
    return dict.fromkeys(("id", "workflow", "run", "sha", "pull", "url")) | {
        "state": "open",
        "type": event.type,
        "title": title_of(event.type, event.title),
        "cause": event.cause,
        "job": event.job,
        "names": list(dict.fromkeys(item.name for item in event.items)),
        "before": event.before,
        "after": event.after,
        "seconds_lost": event.seconds_lost,
        "summary": _reworded(event.summary),
        "advice": "" if event.inherited else _reworded(event.advice),
        "flaky": event.flaky,
        "inherited": event.inherited,
        "items": [asdict(item) for item in event.items[:LARGEST_ITEMS]],
    }


def _reworded(text: str) -> str:
    for old, new in _REWORDED.items():
        text = text.replace(old, new)
    return text
