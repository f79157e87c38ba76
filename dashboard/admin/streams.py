from typing import Any

from django.contrib import admin
from django.http import HttpRequest

from dashboard.admin.base import ScopedAdmin
from dashboard.findings.scheduling import reanalyse
from ingest.models import Stream


@admin.register(Stream)
class StreamAdmin(ScopedAdmin):
    ordering = ("repository_id", "workflow", "name")
    list_display = ("name", "workflow", "repository", "sharded", "counterpart")
    list_select_related = ("repository", "counterpart")
    search_fields = ("name", "workflow")
    readonly_fields = ("repository", "workflow", "name", "names_in_ci")
    fields = (*readonly_fields, "counterpart")

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def has_delete_permission(self, request: HttpRequest, obj: Stream | None = None) -> bool:
        return False

    @admin.display(description="Names in CI")
    def names_in_ci(self, stream: Stream) -> str:
        return "\n".join(stream.job_names.order_by("name").values_list("name", flat=True))

    def get_form(self, request: HttpRequest, obj: Stream | None = None, change: bool = False, **options: Any) -> Any:
        form = super().get_form(request, obj, change, **options)
        if obj and (field := form.base_fields.get("counterpart")):
            field.queryset = obj.repository.streams.exclude(pk=obj.pk)  # type: ignore[attr-defined]
        return form

    def save_model(self, request: HttpRequest, obj: Stream, form: Any, change: bool) -> None:
        if "counterpart" in form.changed_data:
            obj.save(update_fields=["counterpart"])  # A worker may be renaming it just now.
            reanalyse(obj.repository)
