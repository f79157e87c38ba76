"""The report for two sets of results, with no history."""

from datetime import UTC, datetime

from dashboard.analysis.compare import compare
from dashboard.analysis.model.building import build_history
from dashboard.analysis.model.context import Context, Thresholds
from dashboard.analysis.model.history import JobFacts, Point
from dashboard.findings.content import unstored_report
from dashboard.reports.report import Report
from dashboard.wording.findings import TWO_RESULTS
from ingest.schema.catalogue import Catalogue
from ingest.schema.changing_ids import with_lasting_names
from ingest.schema.columns import Columns
from ingest.schema.results import Results

_NO_TIME = datetime.fromtimestamp(0, UTC)


def diff_report(before: Results, after: Results, job: str, share: float = 1) -> Report:
    """`share` is of the items that were timed, if they are a sample. A smaller change in them then matters."""
    catalogue = Catalogue()
    sides = [
        with_lasting_names(results.measurements, catalogue.find(results.measurements)) for results in (before, after)
    ]
    measured = [[Columns.from_measurements(side, catalogue.add(side))] for side in sides]
    points = [
        Point(1, "BEFORE", _NO_TIME, [_facts(before, job)], run=1, read_graph=lambda: before.include_graph),
        Point(
            2,
            "AFTER",
            _NO_TIME,
            [_facts(after, job)],
            run=2,
            event="pull_request",
            pull=1,
            read_graph=lambda: after.include_graph,
        ),
    ]
    context = Context(Thresholds(min_seconds=Thresholds().min_seconds * share))
    found = compare(build_history(points, measured, catalogue), 1, context)
    return Report([unstored_report(job, found, TWO_RESULTS)])


def _facts(results: Results, job: str) -> JobFacts:
    return JobFacts(
        job,
        seconds=results.seconds,
        conclusion="success",
        caches=results.caches,
        environment=results.environment,
        formats=frozenset(results.formats),
    )
