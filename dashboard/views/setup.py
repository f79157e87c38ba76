"""Which jobs give which data, what was left out, and how to get more."""

from django.conf import settings
from django.http import HttpRequest, HttpResponse, StreamingHttpResponse

from dashboard.facts.recipes import RECIPES
from dashboard.queries.setup import RECENT_RUNS, coverage, left_out
from dashboard.queries.shared.scope import Scope
from dashboard.views.access import render_page, repository_view
from dashboard.views.downloads import csv_response
from ingest.github.status import sync_status
from ingest.schema.kinds import KINDS

LISTED_NOTES = 30


@repository_view
def setup_page(request: HttpRequest, scope: Scope) -> HttpResponse:
    problems, skipped = left_out(scope.repository)
    jobs = coverage(scope.repository)
    return render_page(
        request,
        scope,
        "setup/setup.html",
        jobs=jobs,
        advised={advice.anchor for job in jobs if (advice := job.advice)},
        uses_ctest=any(job.uses_ctest for job in jobs),
        sync=sync_status(scope.repository),
        problems=problems,
        skipped=skipped,
        listed=LISTED_NOTES,
        recent_runs=RECENT_RUNS,
        recipes=RECIPES,
        address=settings.PUBLIC_URL or request.build_absolute_uri("/").rstrip("/"),
    )


@repository_view
def coverage_csv(request: HttpRequest, scope: Scope) -> StreamingHttpResponse:
    header = [
        "workflow",
        "job",
        *(f"{kind}s" for kind in KINDS),
        "compile_time",
        "cache",
        "versions",
        "formats",
        "next",
    ]
    rows = [
        [
            *(row.stream.workflow, row.stream.name, *map(row.job.counts.get, KINDS)),
            *(row.has_compile_time, row.has_cache, len(row.job.environment), " ".join(row.job.formats)),
            row.advice and row.advice.text,
        ]
        for row in coverage(scope.repository)
    ]
    return csv_response(f"{scope.repository}-setup", header, rows)


@repository_view
def left_out_csv(request: HttpRequest, scope: Scope) -> StreamingHttpResponse:
    rows = [
        [kind, note.what, note.why, note.count, note.run and note.run.sha]
        for kind, notes in zip(("problem", "skipped"), left_out(scope.repository), strict=True)
        for note in notes
    ]
    return csv_response(f"{scope.repository}-left-out", ["kind", "what", "why", "times", "latest_sha"], rows)
