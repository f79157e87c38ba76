import re
from typing import Any

from django.contrib import admin, messages
from django.core.exceptions import PermissionDenied
from django.core.paginator import Paginator
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.template.response import TemplateResponse
from django.urls import URLPattern, path
from django.utils.decorators import method_decorator
from django.views.decorators.http import require_POST

from dashboard.admin.base import ScopedAdmin
from dashboard.admin.pin_forms import NewPinForm, PinForm, describe, with_jobs
from dashboard.models import Pin
from dashboard.pins import setting
from dashboard.pins.warnings import warnings_for
from dashboard.queries.shared.choices import search_runs
from dashboard.units import counted
from ingest.models import Role, Run
from ingest.schema.validation import clean_text

RUNS_A_PAGE = 30


class StateFilter(admin.SimpleListFilter):
    title = parameter_name = "state"

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, str]]:
        return [("active", "In force"), ("over", "Lifted or expired")]

    def queryset(self, request: HttpRequest, queryset: QuerySet[Pin]) -> QuerySet[Pin]:
        if not self.value():
            return queryset
        narrow = queryset.filter if self.value() == "active" else queryset.exclude
        return narrow(pk__in=Pin.objects.active())


@admin.register(Pin)
class PinAdmin(ScopedAdmin):
    """Pinning needs the permission to add a pin, and lifting the one to change it. None can be deleted."""

    form = PinForm
    list_display = ("__str__", "scope", "state", "note", "set_by", "set_at", "lifted_by")
    list_filter = (StateFilter,)
    list_select_related = ("repository", "run", "stream")
    search_fields = ("repository__name", "run__sha", "note")
    actions = ("lift_selected",)

    @admin.display(description="Applies to")
    def scope(self, pin: Pin) -> str:
        return pin.scope

    def state(self, pin: Pin) -> str:
        if pin.in_force:
            return f"In force until {pin.expires_at:%Y-%m-%d %H:%M} UTC" if pin.expires_at else "In force"
        return "Expired" if pin.lifted_at in (None, pin.expires_at) else "Lifted"

    def has_delete_permission(self, request: HttpRequest, obj: Pin | None = None) -> bool:
        return False

    def has_change_permission(self, request: HttpRequest, obj: Pin | None = None) -> bool:
        return super().has_change_permission(request) and (obj is None or obj.in_force)

    def get_readonly_fields(self, request: HttpRequest, obj: Pin | None = None) -> tuple[str, ...]:
        lifting = ("lifted_by", "lifted_at") if obj and obj.lifted_at else ()
        return ("scope", "state", "set_by", "set_at", *lifting) if obj else ()

    def get_fields(self, request: HttpRequest, obj: Pin | None = None) -> Any:
        if obj:
            return (*self.get_readonly_fields(request, obj), "note", "expires_at")
        run = self._chosen_run(request)
        return ("branch", "stream", "note", "expires_at", *(["confirmed"] if run and warnings_for(run) else []))

    def get_form(self, request: HttpRequest, obj: Pin | None = None, change: bool = False, **options: Any) -> Any:
        if obj is None:
            options["form"] = type("NewPinForm", (NewPinForm,), {"run": self._chosen_run(request)})
        return super().get_form(request, obj, change, **options)

    def add_view(self, request: HttpRequest, form_url: str = "", extra_context: Any = None) -> HttpResponse:
        if not self.has_add_permission(request):
            raise PermissionDenied
        if self._chosen_run(request):
            return super().add_view(request, request.get_full_path(), {"title": "Pin a baseline"})
        if "run" in request.GET:
            self.message_user(request, "That run has no measurements to pin. Choose another.", messages.WARNING)
        return self._picker(request)

    def render_change_form(self, request: HttpRequest, context: dict[str, Any], *args: Any, **options: Any) -> Any:
        pin = context["adminform"].form.instance
        context["candidates"] = describe(pin.repository, [pin.run])
        context["warnings"] = [] if pin.pk else warnings_for(pin.run)
        context["in_force"] = [] if pin.pk else Pin.objects.active().filter(repository=pin.repository)
        return super().render_change_form(request, context, *args, **options)

    def save_model(self, request: HttpRequest, obj: Pin, form: Any, change: bool) -> None:
        if change:
            setting.amend(obj)
            return
        for old in setting.set_pin(obj, request.user.get_username()):
            self.message_user(request, f"It replaces {old.description}.", messages.WARNING)

    def get_urls(self) -> list[URLPattern]:
        lift = path("<int:pk>/lift/", self.admin_site.admin_view(self.lift_view), name="dashboard_pin_lift")
        return [lift, *super().get_urls()]

    @method_decorator(require_POST)
    def lift_view(self, request: HttpRequest, pk: int) -> HttpResponse:
        if not self.has_change_permission(request):
            raise PermissionDenied
        get_object_or_404(self.get_queryset(request), pk=pk)
        self.lift_selected(request, Pin.objects.filter(pk=pk))
        return redirect(f"{self.admin_site.name}:dashboard_pin_changelist")

    @admin.action(description="Lift the selected pins", permissions=["change"])
    def lift_selected(self, request: HttpRequest, pins: QuerySet[Pin]) -> None:
        lifted = setting.lift(Pin.objects.filter(pk__in=pins), request.user.get_username())
        self.message_user(request, f"Lifted {counted(lifted, 'pin')}. Open reports are being refreshed.")

    def _chosen_run(self, request: HttpRequest) -> Run | None:
        if not re.fullmatch("[0-9]{1,18}", pk := request.GET.get("run", "")):
            return None
        runs = Run.objects.filter(pk=pk, repository__in=self.repositories(request))
        return setting.pinnable(runs).select_related("repository").first()

    def _picker(self, request: HttpRequest) -> HttpResponse:
        repositories, text = self.repositories(request), clean_text(request.GET.get("q", "")).strip()
        chosen = repositories.filter(name=clean_text(request.GET.get("repository", ""))).first() or repositories.first()
        context = self.admin_site.each_context(request) | {"title": "Choose a run to pin", "opts": self.opts}
        if chosen:
            runs = setting.pinnable(search_runs(chosen, text))
            runs = with_jobs(runs if text else runs.filter(role=Role.HISTORY))
            page = Paginator(runs, RUNS_A_PAGE).get_page(request.GET.get("page"))
            context |= {"repositories": repositories, "chosen": chosen, "text": text, "page": page}
            context["candidates"] = describe(chosen, list(page))
        return TemplateResponse(request, "admin/dashboard/pin/picker.html", context)
