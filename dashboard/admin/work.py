from typing import Any

from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest
from django.utils.text import Truncator

from dashboard.admin.base import RecordAdmin
from dashboard.queries.work_words import kind_words
from dashboard.units import counted, size
from ingest.models import Upload, Work
from ingest.uploads import discard_failed
from ingest.work import retry


@admin.register(Work)
class WorkAdmin(RecordAdmin):
    list_display = ("task", "key", "repository", "state", "not_before", "faults", "last_error")
    list_select_related = ("repository",)
    list_filter = ("failed",)
    search_fields = ("=kind", "key", "error")
    bulky = ("payload",)
    actions = ("retry_now", "discard")

    def task(self, work: Work) -> str:
        return kind_words(work.kind)

    def state(self, work: Work) -> str:
        return "set aside" if work.failed else "running" if work.owner else "waiting"

    def last_error(self, work: Work) -> str:
        return Truncator(work.error).chars(120)

    def has_steer_permission(self, request: HttpRequest) -> bool:
        return request.user.has_perm("ingest.change_work")

    @admin.action(description="Retry now", permissions=["steer"])
    def retry_now(self, request: HttpRequest, work: QuerySet[Work]) -> None:
        self.message_user(request, f"{counted(retry(work), 'task')} will be tried again.")

    @admin.action(description="Discard, if set aside", permissions=["steer"])
    def discard(self, request: HttpRequest, work: QuerySet[Work]) -> None:
        self.message_user(request, f"Discarded {counted(discard_failed(work), 'task')}.")


@admin.register(Upload)
class UploadAdmin(RecordAdmin):
    list_display = ("__str__", "repository", "status", "sent", "received_at", "warning_count")
    list_select_related = ("repository",)
    list_filter = ("state",)
    fields = ("repository", "options", "files", "sent", "received_at", "status", "error", "warnings", "job")

    def get_queryset(self, request: HttpRequest) -> QuerySet[Any]:
        return super().get_queryset(request).with_failure()  # type: ignore[attr-defined, no-any-return]

    def sent(self, upload: Upload) -> str:
        return size(upload.size_bytes)

    @admin.display(description="Warnings")
    def warning_count(self, upload: Upload) -> int:
        return len(upload.warnings)
