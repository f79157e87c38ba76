"""What would make CI faster, and what people wait for."""

from django.contrib import messages
from django.contrib.auth.models import User
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse, StreamingHttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.views.decorators.http import require_POST

from dashboard.audience import shown_savings
from dashboard.queries.shared.scope import Scope, plain_text, whole_number
from dashboard.savings.listing import STATES, last_jobs, list_savings, survey_of
from dashboard.savings.scheduling import is_pending
from dashboard.views.access import render_page, repository_view
from dashboard.views.downloads import csv_response

_COLUMNS = (
    *("state", "kind", "workflow", "job", "title", "basis", "seconds", "weekly_waiting_seconds"),
    *("weekly_runner_seconds", "weekly_money", "currency", "promised_seconds", "saved_seconds", "evidence"),
)


@repository_view
def savings_page(request: HttpRequest, scope: Scope) -> HttpResponse:
    rows, survey = shown_savings(list_savings(scope.repository)), survey_of(scope.repository)
    return render_page(
        request,
        scope,
        "savings/savings.html",
        **{state: [row for row in rows if row.saving.state == state] for state in STATES},
        survey=survey,
        last_jobs=last_jobs(survey),
        pending=is_pending(scope.repository),
        unpriced=any(row.saving.weekly_runner_seconds and not row.money for row in rows if row.saving.state == "open"),
    )


@repository_view
def savings_csv(request: HttpRequest, scope: Scope) -> StreamingHttpResponse:
    records = [row.to_json() for row in shown_savings(list_savings(scope.repository))]
    return csv_response(f"{scope.repository}-savings", _COLUMNS, ([one[name] for name in _COLUMNS] for one in records))


@repository_view
def patch_file(request: HttpRequest, scope: Scope, saving_id: int) -> HttpResponse:
    saving = get_object_or_404(scope.repository.savings.exclude(patch=""), pk=saving_id)
    headers = {"Content-Disposition": f'attachment; filename="{saving.kind}-{saving.pk}.patch"'}
    return HttpResponse(saving.patch, content_type="text/x-diff; charset=utf-8", headers=headers)


@repository_view
@require_POST
def decide(request: HttpRequest, scope: Scope) -> HttpResponse:
    """Dismisses a saving, or brings it back."""
    user = request.user
    if not isinstance(user, User) or not user.has_perm("dashboard.triage_finding"):
        raise PermissionDenied("Your account may not dismiss savings.")
    saving = get_object_or_404(scope.repository.savings, pk=whole_number(request.POST.get("saving")) or 0)
    if "restore" in request.POST:
        saving.restore()
        messages.success(request, f"Listed again: {saving}.")
    else:
        saving.dismiss(user, plain_text(request.POST.get("note")))
        messages.success(request, f"Dismissed: {saving}.")
    return redirect(scope.url("savings"))
