"""How well the compile caches serve, and why they missed."""

from django.core.paginator import Paginator
from django.db.models import Count, Q, QuerySet, Sum
from django.http import HttpRequest, HttpResponse, StreamingHttpResponse

from dashboard.analysis.detectors.caches.entries import FULL_QUOTA_SHARE
from dashboard.charts.caches import daily_balance, hit_rates
from dashboard.facts.jobs import hit_rate, known_sum
from dashboard.facts.uncached import needing_a_cache
from dashboard.queries.caches import Service, find_streaks, read_services
from dashboard.queries.shared.scope import Scope, whole_number
from dashboard.views.access import render_page, repository_view
from dashboard.views.downloads import csv_response
from ingest.models import CacheEntry, CacheUsage

MISSES_PER_PAGE = 12
LISTED_ENTRIES = 8


@repository_view
def caches_page(request: HttpRequest, scope: Scope) -> HttpResponse:
    services, cut = _services(request, scope)
    needing = needing_a_cache(scope.repository, scope.branch)
    used = [service for service in services if service.uses]
    uses = [use for service in used for use in service.uses]
    streaks = find_streaks(used)
    page = Paginator(streaks, MISSES_PER_PAGE).get_page(request.GET.get("page"))
    return render_page(
        request,
        scope,
        "caches/caches.html",
        streams=scope.repository.streams.all(),
        chosen=whole_number(request.GET.get("stream")),
        services=used,
        uncached=[
            service
            for service in services
            if service.stream.pk in needing and not any(use.missed for use in service.uses)
        ],
        cut_at=min(service.jobs[0].started for service in services) if cut else None,
        uses=len(uses),
        warm=sum(not use.cold for use in uses),
        missed=sum(use.missed for use in uses),
        unpriced_hits=sum(use.seconds is None and not use.cold for use in uses),
        unpriced_misses=sum(use.seconds is None and use.missed for use in uses),
        hit_rate=hit_rate([use.job for use in uses]),
        saved=known_sum([service.saved for service in used]),
        lost=known_sum([service.lost for service in used]),
        rates_chart=hit_rates(used, lambda job: scope.url("runs", job.run_id, job=job.pk)),
        balance_chart=daily_balance(used),
        estimated={streak.service.stream.pk for streak in streaks if streak.lost and "estimate" in streak.evidence},
        page=page,
        streaks=list(page),
        **_storage(scope),
    )


@repository_view
def uses_csv(request: HttpRequest, scope: Scope) -> StreamingHttpResponse:
    header = ["workflow", "job", "started", "sha", "state", "hits", "misses", "seconds", "seconds_saved", "keys"]
    rows = [
        [
            *(job.run.workflow, job.name, job.started, job.run.sha, "cold" if use.cold else use.state),
            *(job.cache_hits, job.cache_misses, use.length or None, use.seconds),
            " ".join(cache.key for cache in job.caches if cache.key),
        ]
        for service in _services(request, scope)[0]
        for use, job in ((use, use.job) for use in service.uses)
    ]
    return csv_response(f"{scope.repository}-caches", header, rows)


@repository_view
def entries_csv(request: HttpRequest, scope: Scope) -> StreamingHttpResponse:
    fields = ("key", "ref", "size_bytes", "created_at", "last_accessed_at")
    return csv_response(f"{scope.repository}-cache-entries", fields, _entries(scope).values_list(*fields))


def _services(request: HttpRequest, scope: Scope) -> tuple[list[Service], bool]:
    return read_services(scope, whole_number(request.GET.get("stream")))


def _entries(scope: Scope) -> QuerySet[CacheEntry]:
    return scope.repository.cache_entries.filter(gone_since=None).order_by("-size_bytes", "-created_at")


def _storage(scope: Scope) -> dict[str, object]:
    usage = CacheUsage.objects.filter(repository=scope.repository).first()
    pulls = Sum("size_bytes", filter=Q(ref__startswith="refs/pull/"))
    return {
        "usage": usage,
        "quota_share": usage.used_bytes / usage.limit_bytes if usage and usage.limit_bytes else None,
        "full_share": FULL_QUOTA_SHARE,
        "entries": _entries(scope)[:LISTED_ENTRIES],
        "stored": _entries(scope).aggregate(count=Count("pk"), pulls=pulls),
    }
