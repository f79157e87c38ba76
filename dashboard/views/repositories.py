"""The front page."""

import re

from django.contrib import messages
from django.core.exceptions import PermissionDenied
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.cache import cache_control
from django.views.decorators.http import require_http_methods

from dashboard.queries.repositories import read_health
from dashboard.queries.shared.scope import plain_text
from ingest.errors import InputError, ServiceError
from ingest.github import track
from ingest.github.status import sync_statuses
from ingest.models import Repository

PER_PAGE = 30
_ADDRESS = re.compile(r"https?://[^/]+/([^/]+/[^/?#]+)")


@require_http_methods(["GET", "HEAD", "POST"])
@cache_control(private=True)
def repositories(request: HttpRequest) -> HttpResponse:
    name, error = plain_text(request.POST.get("name")), None
    if request.method == "POST":
        try:
            return _add(request, name)
        except (InputError, ServiceError) as refusal:
            error = str(refusal)
    search = plain_text(request.GET.get("q"))
    visible = Repository.objects.visible_to(request.user).filter(name__icontains=search)
    page = Paginator(visible, PER_PAGE).get_page(request.GET.get("page"))
    statuses = sync_statuses(page)
    rows = [(health, statuses[health.repository.pk]) for health in read_health(list(page))]
    context = {"page": page, "rows": rows, "search": search, "name": name, "error": error}
    return render(request, "repositories.html", context, status=400 if error else 200)


def _add(request: HttpRequest, name: str) -> HttpResponse:
    if not request.user.has_perm("ingest.add_repository"):
        raise PermissionDenied("Your account may not add repositories.")
    if pasted := _ADDRESS.match(name):
        name = pasted[1].removesuffix(".git")
    is_unsynced = Repository.objects.called(name).filter(tracked=False).exists()
    may_change = request.user.has_perm("ingest.change_repository")
    if Repository.objects.is_kept_from(request.user, name) or (is_unsynced and not may_change):
        raise InputError("Your account may not add that name. Ask a superuser.")
    repository = track(name)
    messages.success(request, f"{name} is tracked, and its sync is on the way.")
    return redirect(Repository.objects.visible_to(request.user).filter(pk=repository.pk).first() or "/")
