from django.contrib import messages
from django.contrib.auth.views import redirect_to_login
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_http_methods

from dashboard.queries import status as queries
from dashboard.queries.shared.scope import whole_number
from dashboard.units import counted
from ingest.work import retry


@never_cache
@require_http_methods(["GET", "HEAD", "POST"])
def status(request: HttpRequest) -> HttpResponse:
    if not request.user.is_authenticated:
        return redirect_to_login(request.get_full_path())
    if not request.user.is_staff:
        raise PermissionDenied("The status page is for staff.")
    return _retry(request) if request.method == "POST" else _show(request)


def _show(request: HttpRequest) -> HttpResponse:
    work = queries.visible_work(request.user)
    backlog = queries.backlog(work)
    context = {
        "workers": queries.live_workers(),
        "quotas": queries.quotas(),
        "backlog": backlog[: queries.SHOWN],
        "running": sum(row["running"] for row in backlog),
        "due": sum(row["due"] for row in backlog),
        "due_since": min(filter(None, (row["due_since"] for row in backlog)), default=None),
        "failed_count": work.filter(failed=True).count(),
        "failed": queries.troubles(work.filter(failed=True)),
        "delayed": queries.troubles(work.filter(failed=False, owner="").exclude(error="")),
    }
    return render(request, "status/page.html", context)


def _retry(request: HttpRequest) -> HttpResponse:
    work, which = queries.visible_work(request.user), request.POST.get("retry")
    count = retry(work.filter(failed=True) if which == "failed" else work.filter(pk=whole_number(which) or 0))
    messages.success(
        request, f"{counted(count, 'task')} will be tried again." if count else "Nothing is left to retry."
    )
    return redirect("status")
