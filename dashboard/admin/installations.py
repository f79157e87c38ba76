from typing import Any

from django.contrib import admin
from django.http import HttpRequest

from dashboard.admin.accounts import ForSuperusers
from ingest.github.discover import installations
from ingest.models import GitHubApp, Installation


@admin.register(GitHubApp)
class GitHubAppAdmin(ForSuperusers):
    """Deleting it makes room for another."""

    fields = readonly_fields = ("slug", "html_url")

    def has_add_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    has_change_permission = has_add_permission


@admin.register(Installation)
class InstallationAdmin(ForSuperusers):
    list_display = fields = ("account", "allowed")
    readonly_fields = ("account",)
    search_fields = ("account",)

    def has_add_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    def save_model(self, request: HttpRequest, obj: Installation, form: Any, change: bool) -> None:
        obj.save()
        if "allowed" in form.changed_data and obj.allowed:
            installations.request_reading(obj.pk)
        elif "allowed" in form.changed_data:
            installations.stop_tracking(obj)
            self.message_user(request, "Its repositories are no longer synced.")
