"""What sync and analysis wrote, to look up. Measurements are packed, so only the pages and the API show them."""

from typing import Any

from django.contrib import admin
from django.db import transaction
from django.db.models import QuerySet
from django.http import HttpRequest

from dashboard.admin.base import Deletion, RecordAdmin, ScopedAdmin, deletion
from dashboard.findings.scheduling import reanalyse
from dashboard.models import Finding, Pin, PullComparison
from dashboard.units import duration, size
from ingest.models import CacheEntry, CacheUsage, Commit, Job, PullRequest, Repository, Run


@admin.register(Run)
class RunAdmin(RecordAdmin):
    list_display = ("__str__", "repository", "number", "branch", "pull", "event", "started")
    list_select_related = ("repository",)
    list_filter = ("role",)
    search_fields = ("^sha", "=key", "=branch")
    search_help_text = "A commit, a run's number or a branch."
    bulky = ("warnings", "skipped")

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        """For an upload that was a mistake."""
        return ScopedAdmin.has_delete_permission(self, request, obj)

    def get_deleted_objects(self, objs: Any, request: HttpRequest) -> Deletion:
        along = [Job.objects.filter(run__in=objs), Finding.objects.filter(first_run__in=objs)]
        pins = Pin.objects.filter(run__in=objs)
        return deletion(objs, [*along, pins], pins.active())

    def delete_model(self, request: HttpRequest, obj: Run) -> None:
        self.delete_queryset(request, Run.objects.filter(pk=obj.pk))

    def delete_queryset(self, request: HttpRequest, queryset: QuerySet[Run]) -> None:
        for repository in Repository.objects.filter(pk__in=queryset.values("repository")):
            with transaction.atomic():
                reanalyse(repository)
                repository.pins.filter(run__in=queryset).exclude(pk__in=Pin.objects.active()).delete()
                queryset.filter(repository=repository).delete()


@admin.register(Job)
class JobAdmin(RecordAdmin):
    repository_path = "run__repository"
    list_display = ("__str__", "run", "run__repository", "started", "wall_time", "conclusion")
    list_select_related = ("job_name", "run__repository")
    search_fields = ("job_name__name", "^run__sha")
    bulky = ("parts", "job_name__signature", "run__warnings", "run__skipped")

    def wall_time(self, job: Job) -> str:
        return duration(job.seconds)


@admin.register(Commit)
class CommitAdmin(RecordAdmin):
    list_display = ("__str__", "repository", "message")
    list_select_related = ("repository",)
    search_fields = ("^sha", "message")


@admin.register(PullRequest)
class PullRequestAdmin(RecordAdmin):
    list_display = ("__str__", "repository", "open", "base_branch", "updated_at")
    list_select_related = ("repository",)
    list_filter = ("open",)
    search_fields = ("=number", "title")


@admin.register(CacheEntry)
class CacheEntryAdmin(RecordAdmin):
    list_display = ("key", "repository", "ref", "stored", "last_accessed_at", "gone_since")
    list_select_related = ("repository",)
    search_fields = ("key",)

    def stored(self, entry: CacheEntry) -> str:
        return size(entry.size_bytes)


@admin.register(CacheUsage)
class CacheUsageAdmin(RecordAdmin):
    list_display = ("repository", "used", "read_at")
    list_select_related = ("repository",)

    def used(self, usage: CacheUsage) -> str:
        return f"{size(usage.used_bytes)} of {size(usage.limit_bytes)}"


@admin.register(Finding)
class FindingAdmin(RecordAdmin):
    """Triage is on the finding's own page, which "View on site" opens."""

    list_display = ("summary", "repository", "job", "type", "cause", "state", "pull")
    list_select_related = ("repository",)
    list_filter = ("type", "cause", "over", "triage", "withdrawn")
    search_fields = ("summary", "job")
    bulky = exclude = ("items", "evidence")


@admin.register(PullComparison)
class PullComparisonAdmin(RecordAdmin):
    list_display = ("__str__", "repository", "verdict", "base_branch")
    list_select_related = ("repository", "stream")
    search_fields = ("=pull",)
    bulky = exclude = ("findings", "deltas")
