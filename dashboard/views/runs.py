"""The list of runs, and one run."""

from django.core.paginator import Paginator
from django.db.models import Count, Q, Sum
from django.http import Http404, HttpRequest, HttpResponse, StreamingHttpResponse
from django.urls import reverse

from dashboard.charts.timelines import DRAWN_JOBS, build_timeline, jobs_timeline
from dashboard.charts.treemap import build_treemap
from dashboard.facts.jobs import hit_rate
from dashboard.facts.snapshots import with_names
from dashboard.models import Finding, Preferences
from dashboard.queries.run import contents_of, every_row, telling_job, totals_of
from dashboard.queries.shared import choices
from dashboard.queries.shared.scope import Scope, plain_text, whole_number
from dashboard.views.access import render_page, repository_view
from dashboard.views.downloads import csv_response, params_text
from ingest.models import Job, Run
from ingest.models.runs import NEWEST_FIRST
from ingest.schema.conclusions import ENDED_WELL

PER_PAGE = 50
RELATED_RUNS = 12
LISTED_FINDINGS = 10


@repository_view
def run_list(request: HttpRequest, scope: Scope) -> HttpResponse:
    search = plain_text(request.GET.get("q"))
    page = Paginator(choices.search_runs(scope.repository, search), PER_PAGE).get_page(request.GET.get("page"))
    runs = choices.with_messages(scope.repository, page)
    jobs = Job.objects.filter(run__in=runs).values("run_id")
    unfinished = Count("pk", filter=~Q(conclusion__in=ENDED_WELL))
    totals = jobs.annotate(jobs=Count("pk"), time=Sum("seconds"), failing=Sum("failures"), unfinished=unfinished)
    sums = {row["run_id"]: row for row in totals}
    rows = [(run, sums.get(run.pk)) for run in runs]
    return render_page(request, scope, "runs/list.html", page=page, rows=rows, search=search)


@repository_view
def run_list_csv(request: HttpRequest, scope: Scope) -> StreamingHttpResponse:
    runs = choices.search_runs(scope.repository, plain_text(request.GET.get("q")))
    fields = ("workflow", "number", "attempt", "started", "event", "branch", "pull", "sha")
    rows = runs.values_list(*fields).annotate(Count("jobs"), Sum("jobs__seconds"), Sum("jobs__failures"))
    return csv_response(f"{scope.repository}-runs", [*fields, "jobs", "runner_seconds", "failures"], rows)


@repository_view
def run_page(request: HttpRequest, scope: Scope, run_id: int) -> HttpResponse:
    repository, run = scope.repository, _run(scope, run_id)
    jobs = _jobs(run)
    related = repository.runs.filter(sha=run.sha).exclude(pk=run.pk).defer("skipped", "warnings")
    return render_page(
        request,
        scope,
        "runs/run.html",
        run=choices.with_messages(repository, [run])[0],
        ref=choices.run_ref(run),
        jobs=jobs,
        commit_url=repository.commit_url(run.sha),
        totals=totals_of(jobs),
        hit_rate=hit_rate(jobs),
        uncacheable=any(job.cache_uncacheable for job in jobs),
        timeline=jobs_timeline(jobs, lambda job: scope.url("runs", run.pk, job=job.pk) + "#job"),
        drawn_jobs=DRAWN_JOBS,
        findings=Finding.objects.listed(repository).filter(first_run=run)[:LISTED_FINDINGS],
        earlier=choices.run_before(run),
        related=related.order_by(*NEWEST_FIRST)[:RELATED_RUNS],
        pin=run.pins.active().first(),
        pin_url=_pin_url(request, run),
        **_job_context(scope, _chosen(request, jobs)),
    )


@repository_view
def jobs_csv(request: HttpRequest, scope: Scope, run_id: int) -> StreamingHttpResponse:
    run = _run(scope, run_id)
    fields = ["name", "conclusion", "runner", "started", "queued_seconds", "seconds", "item_seconds"]
    fields += ["compile_seconds", "cache_hits", "cache_misses", "failures"]
    return csv_response(f"{run}-jobs", fields, [[getattr(job, name) for name in fields] for job in _jobs(run)])


@repository_view
def items_csv(request: HttpRequest, scope: Scope, run_id: int) -> StreamingHttpResponse:
    job = _chosen(request, _jobs(_run(scope, run_id)))
    rows = (
        (row.kind, row.name, params_text(row.params), row.outcome, row.seconds, row.compile_seconds, row.start)
        for row in (every_row(scope.repository, job) if job else [])
    )
    header = ["kind", "name", "params", "outcome", "seconds", "compile_seconds", "start"]
    return csv_response(f"{job}-items", header, rows)


def _run(scope: Scope, run_id: int) -> Run:
    if not (run := scope.repository.runs.filter(pk=run_id).first()):
        raise Http404
    return run


def _jobs(run: Run) -> list[Job]:
    jobs = with_names(Job.objects.filter(run=run).order_by("job_name__name", "github_id"))
    for job in jobs:
        job.run = run
    return jobs


def _chosen(request: HttpRequest, jobs: list[Job]) -> Job | None:
    """`job` names one job; `stream` is for links that know only which job's history they came from."""
    job, stream = whole_number(request.GET.get("job")), whole_number(request.GET.get("stream"))
    named = [found for found in jobs if found.pk == job or found.job_name.stream_id == stream]
    return telling_job(named or jobs)


def _job_context(scope: Scope, job: Job | None) -> dict[str, object]:
    if not job:
        return {}
    stream = job.job_name.stream
    contents = contents_of(scope.repository, job, Preferences.of(scope.repository).thresholds())
    build = contents.build
    return {
        "job": job,
        "stream": stream,
        "contents": contents,
        "compiles": any(row.compile_seconds is not None for row in contents.slowest + contents.failing),
        "build_chart": build and build_timeline(build, lambda unit: scope.url("jobs", stream.pk, "items", unit.item)),
        "treemap": contents.costs and build_treemap(contents.costs.tree),
        "environment": job.environment.items(),
    }


def _pin_url(request: HttpRequest, run: Run) -> str:
    """Staff have the form in the admin, and writers on GitHub in an admin of their own."""
    as_staff = request.user.is_staff and request.user.has_perm("dashboard.add_pin")
    site = "admin" if as_staff else "writers" if getattr(request.user, "writes_here", False) else ""
    return site and f"{reverse(f'{site}:dashboard_pin_add')}?run={run.pk}"
