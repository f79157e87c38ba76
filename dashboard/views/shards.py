"""A sharded job's balance, its plan, and the files that carry the plan out."""

from collections.abc import Mapping

from django.db.models import Exists, OuterRef
from django.http import Http404, HttpRequest, HttpResponse, JsonResponse, StreamingHttpResponse
from django.utils.http import content_disposition_header

from dashboard.analysis.detectors.shards.plan import ShardPlan, durations_by_id
from dashboard.charts.shards import balance_over_time, now_and_planned
from dashboard.facts.snapshots import Snapshot, latest_jobs, snapshots
from dashboard.models import Finding
from dashboard.queries.shards import brief_plan, read_balance
from dashboard.queries.shared.scope import Scope, whole_number
from dashboard.savings.durations import plan_of
from dashboard.savings.recent import RecentRuns
from dashboard.views.access import render_page, repository_view
from dashboard.views.downloads import csv_response
from ingest.models import Job, Stream
from ingest.schema.node_ids import node_id

READ_JOBS = 1000


@repository_view
def shards_page(request: HttpRequest, scope: Scope) -> HttpResponse:
    streams = _streams(scope)
    if not (stream := _chosen(request, streams)):
        return render_page(request, scope, "shards/shards.html")
    job = RecentRuns(stream, scope.branch)
    runs, cut = _runs(scope, stream)
    balance, brief = read_balance(runs), brief_plan(job) if runs else None
    noticeable = job.thresholds.shard_seconds / 2
    worthwhile = bool(brief and brief.plan.saving >= noticeable)
    slow = Finding.objects.listed(scope.repository).filter(stream=stream, branch=scope.branch, type="slow-shard")
    findings = list(slow.filter(over=False))
    mended = bool(balance and findings and not worthwhile and all(map(balance.is_mended, findings)))
    return render_page(
        request,
        scope,
        "shards/shards.html",
        streams=streams,
        stream=stream,
        cut=cut,
        balance=balance,
        recent=balance and balance.levels(latest_only=mended),
        thresholds=job.thresholds,
        findings=findings,
        mended=mended,
        balance_chart=balance and balance_over_time(balance, lambda run: scope.url("runs", run.pk, stream=stream.pk)),
        brief=brief,
        worthwhile=worthwhile,
        harmful=brief and brief.plan.slowest_planned - brief.plan.slowest_now >= noticeable,
        planned=brief and list(zip(brief.plan.shards, brief.counts, strict=True)),
        plan_chart=brief and now_and_planned(brief.plan),
    )


@repository_view
def balance_csv(request: HttpRequest, scope: Scope) -> StreamingHttpResponse:
    stream = _chosen(request, _streams(scope))
    rows: list[list[object]] = []
    if stream and (balance := read_balance(_runs(scope, stream)[0])):
        for run, mean, shards in zip(balance.runs, balance.mean, balance.seconds.to_dict("records"), strict=True):
            rows += [[run.started, run.sha, shard, time, time / mean] for shard, time in shards.items() if time > 0]
    return csv_response(f"{stream}-balance", ["started", "sha", "shard", "seconds", "times_the_mean"], rows)


@repository_view
def plan_csv(request: HttpRequest, scope: Scope) -> StreamingHttpResponse:
    plan = _plan(request, scope)
    rows = ([s.shard, s.job, node_id(name), plan.durations[name]] for s in plan.shards for name in s.names)
    return csv_response("shard-plan", ["shard", "job", "test", "seconds"], rows)


@repository_view
def plan_json(request: HttpRequest, scope: Scope) -> JsonResponse:
    plan = _plan(request, scope)
    shards = [
        {"shard": s.shard, "job": s.job, "seconds": round(s.seconds_planned, 3), "tests": [*map(node_id, s.names)]}
        for s in plan.shards
    ]
    content = {"seconds_saved": round(plan.saving, 3), "shards": shards, "warnings": plan.warnings}
    return _attachment("shard-plan.json", content)


@repository_view
def durations_file(request: HttpRequest, scope: Scope) -> JsonResponse:
    if not (plan := plan_of(RecentRuns(_unsharded(request, scope) or _asked_for(request, scope), scope.branch))):
        raise Http404
    response = _attachment(".test_durations", durations_by_id(plan.durations))
    if plan.warnings:  # the file has no place for a comment
        response["Compilewatch-Warning"] = " ".join(plan.warnings)
    response["Content-Type"] = "application/octet-stream"  # or a browser adds .json to its name
    return response


def _attachment(filename: str, content: Mapping[str, object]) -> JsonResponse:
    headers = {"Content-Disposition": content_disposition_header(True, filename)}
    return JsonResponse(content, json_dumps_params={"indent": 1}, headers=headers)


def _streams(scope: Scope) -> list[Stream]:
    """Those with a slow shard come first, then those that ran in the period."""
    slow = Finding.objects.needing_attention().filter(stream=OuterRef("pk"), branch=scope.branch, type="slow-shard")
    ran = Job.objects.filter(job_name__stream=OuterRef("pk"), run__in=scope.runs())
    streams = scope.repository.streams.filter(sharded=True).annotate(slow=Exists(slow), ran=Exists(ran))
    return list(streams.order_by("-slow", "-ran", "workflow", "name"))


def _chosen(request: HttpRequest, streams: list[Stream]) -> Stream | None:
    wanted = whole_number(request.GET.get("stream"))
    return next((stream for stream in streams if stream.pk == wanted), streams[0] if streams else None)


def _unsharded(request: HttpRequest, scope: Scope) -> Stream | None:
    """The job asked for, if it has no shards. None need be named in a repository that has only one."""
    streams = scope.repository.streams.all()
    found = list(streams.filter(pk=whole_number(request.GET["stream"]) or 0) if "stream" in request.GET else streams)
    return found[0] if len(found) == 1 and not found[0].sharded else None


def _runs(scope: Scope, stream: Stream) -> tuple[list[Snapshot], bool]:
    jobs, cut = latest_jobs(Job.objects.filter(run__in=scope.runs(), job_name__stream=stream), READ_JOBS)
    return snapshots(jobs), cut


def _asked_for(request: HttpRequest, scope: Scope) -> Stream:
    """A script that fetches a plan must never get another job's in its place."""
    stream = _chosen(request, _streams(scope))
    if stream and request.GET.get("stream", str(stream.pk)) == str(stream.pk):
        return stream
    raise Http404


def _plan(request: HttpRequest, scope: Scope) -> ShardPlan:
    if isinstance(plan := plan_of(RecentRuns(_asked_for(request, scope), scope.branch)), ShardPlan):
        return plan
    raise Http404
