"""The pin forms alone, for those who may write to a repository on GitHub and are not staff here."""

from collections.abc import Callable
from typing import Any

from django.contrib import admin
from django.contrib.auth.views import redirect_to_login
from django.http import Http404, HttpRequest

from dashboard.admin.pins import PinAdmin
from dashboard.models import Pin
from ingest.models import Repository
from ingest.models.repositories import RepositoryQuerySet

_NEEDED = {"index", "app_list", "jsi18n", "logout"}


class WritersSite(admin.AdminSite):
    site_header = site_title = "compilewatch"
    index_title = "Baselines"
    enable_nav_sidebar = final_catch_all_view = False

    def has_permission(self, request: HttpRequest) -> bool:
        return Repository.objects.written_by(request.user).exists()

    def admin_view(self, view: Callable[..., Any], cacheable: bool = False) -> Any:
        guarded = super().admin_view(view, cacheable)

        def enter(request: HttpRequest, *args: Any, **kwargs: Any) -> Any:
            if not request.user.is_authenticated:
                return redirect_to_login(request.get_full_path())
            if not self.has_permission(request):
                raise Http404
            return guarded(request, *args, **kwargs)

        return enter

    def get_urls(self) -> list[Any]:
        return [url for url in super().get_urls() if getattr(url, "name", "index") in _NEEDED]


site = WritersSite("writers")


@admin.register(Pin, site=site)
class WritersPinAdmin(PinAdmin):
    def repositories(self, request: HttpRequest) -> RepositoryQuerySet:
        return Repository.objects.written_by(request.user)

    def has_view_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return True

    has_add_permission = has_module_permission = has_view_permission

    def has_change_permission(self, request: HttpRequest, obj: Pin | None = None) -> bool:
        return obj is None or obj.in_force
