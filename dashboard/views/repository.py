"""A repository's overview: what got worse, why, and what would save the most time."""

from django.http import HttpRequest, HttpResponse, StreamingHttpResponse

from dashboard.audience import shown_savings
from dashboard.bot.status import bot_problem
from dashboard.charts.repository import job_times
from dashboard.queries import overview as queries
from dashboard.queries.findings import costed
from dashboard.queries.inbox import Inbox
from dashboard.queries.shared.scope import Scope
from dashboard.savings.listing import last_jobs, list_savings, survey_of
from dashboard.views.access import render_page, repository_view
from dashboard.views.downloads import csv_response
from ingest.github.status import sync_status

SHOWN_FINDINGS = 6
SHOWN_PAST = 2  # each, of improvements and closed findings


@repository_view
def overview(request: HttpRequest, scope: Scope) -> HttpResponse:
    found = queries.read_overview(scope)
    inbox = Inbox(scope)
    open_events = inbox.events()
    past = [event for state in ("improved", "closed") for event in inbox.events(state)[:SHOWN_PAST]]
    past_ids = [pk for event in past for pk in event]
    shown = costed(scope, open_events[:SHOWN_FINDINGS] + past)
    return render_page(
        request,
        scope,
        "repository.html",
        overview=found,
        empty=not found.jobs,
        open_count=len(open_events),
        findings=[row for row in shown if row.finding.pk not in past_ids],
        past=[row for row in shown if row.finding.pk in past_ids],
        savings=shown_savings(list_savings(scope.repository, ["open"])),
        last_jobs=last_jobs(survey_of(scope.repository)),
        chart=job_times(scope, found),
        slowest=queries.slowest_items(scope, found),
        runs=queries.recent_runs(scope),
        other_streams=queries.other_streams(scope, found.jobs),
        sync=sync_status(scope.repository),
        bot_problem=bot_problem(scope.repository),
    )


@repository_view
def sync_progress(request: HttpRequest, scope: Scope) -> HttpResponse:
    """The overview polls this while a sync is busy, and reloads when it ends or an empty page gets a run."""
    sync, empty = sync_status(scope.repository), "empty" in request.GET
    response = render_page(request, scope, "parts/sync_notices.html", sync=sync, empty=empty)
    if not sync.busy or (empty and scope.history().exists()):
        response["HX-Refresh"] = "true"
    return response


@repository_view
def jobs_csv(request: HttpRequest, scope: Scope) -> StreamingHttpResponse:
    header = ("workflow", "job", "wall_seconds", "earlier_wall_seconds", "compile_seconds", "hit_rate", "open_findings")
    rows = [
        (
            *(row.stream.workflow, row.stream.name, row.wall.level, row.wall.earlier, row.compile.level),
            *(row.hit_rate, row.open_findings),
        )
        for row in queries.read_overview(scope).jobs
    ]
    return csv_response(f"{scope.repository}-jobs", header, rows)
