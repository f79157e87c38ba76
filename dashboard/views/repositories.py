"""The front page, where repositories are added, and a mistyped one is mended."""

import re

from django.contrib import messages
from django.core.exceptions import PermissionDenied
from django.core.paginator import Paginator
from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.cache import cache_control
from django.views.decorators.http import require_http_methods, require_POST

from dashboard import drafts
from dashboard.queries.repositories import read_health
from dashboard.queries.shared.scope import Scope, plain_text
from dashboard.views.access import repository_view
from ingest.errors import InputError, ServiceError
from ingest.github import track
from ingest.github.api import credentials
from ingest.github.discover.tracking import SYNC_KINDS, is_empty
from ingest.github.status import sync_statuses
from ingest.models import Repository
from ingest.schema.records import as_repository_name
from ingest.work import retry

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
    with_github = not (rows or request.user.is_authenticated) and credentials.for_sign_in() is not None
    context = {"page": page, "rows": rows, "search": search, "name": name, "error": error, "with_github": with_github}
    return render(request, "repositories.html", context, status=400 if error else 200)


def _add(request: HttpRequest, name: str) -> HttpResponse:
    if not request.user.has_perm("ingest.add_repository"):
        raise PermissionDenied("Your account may not add repositories.")
    name = _unpasted(name)
    is_unsynced = Repository.objects.called(name).filter(tracked=False).exists()
    may_change = request.user.has_perm("ingest.change_repository")
    if Repository.objects.is_kept_from(request.user, name) or (is_unsynced and not may_change):
        raise InputError("Your account may not add that name. Ask a superuser.")
    repository = track(name)
    messages.success(request, f"{name} is tracked, and its sync is on the way.")
    return redirect(Repository.objects.visible_to(request.user).filter(pk=repository.pk).first() or "/")


@repository_view
@require_POST
def mend(request: HttpRequest, scope: Scope) -> HttpResponse:
    """Corrects or removes a repository that GitHub never found."""
    repository = scope.repository
    action = "delete" if "remove" in request.POST else "change"
    if not request.user.has_perm(f"ingest.{action}_repository"):
        raise PermissionDenied(f"Your account may not {action} repositories.")
    try:
        if repository.github_id or not repository.tracked:
            raise InputError(f"{repository} is not waiting to be found on GitHub. Change it in the admin.")
        with transaction.atomic():
            repository.lock()
            if action == "delete":
                messages.success(request, _remove(repository))
                return redirect("/")
            _correct(request, repository, _unpasted(plain_text(request.POST.get("corrected"))))
    except InputError as error:
        back = drafts.page_of_form(request) or "/"
        drafts.keep(request, back)
        messages.error(request, f"Nothing was changed. {error}")
        return redirect(back)
    messages.success(request, f"It is {repository} now, and its sync is on the way.")
    return redirect(repository)


def _correct(request: HttpRequest, repository: Repository, name: str) -> None:
    if Repository.objects.is_kept_from(request.user, name):
        raise InputError("Your account may not add that name. Ask a superuser.")
    if Repository.objects.filter(name__iexact=as_repository_name(name)).exclude(pk=repository.pk).exists():
        raise InputError(f"{name} is already here.")
    former, repository.name = repository.name, name
    repository.save(update_fields=["name"])
    if not is_empty(repository):  # its uploads use the old name
        repository.keep_name(former)
    retry(repository.work.filter(kind__in=SYNC_KINDS))
    track(name)


def _remove(repository: Repository) -> str:
    if is_empty(repository):
        repository.delete()
        return f"{repository} is removed."
    repository.tracked = False
    repository.save(update_fields=["tracked"])
    repository.work.filter(kind__in=SYNC_KINDS).delete()
    return f"{repository} is no longer synced. It has runs, uploads or tokens, so only the admin deletes it."


def _unpasted(name: str) -> str:
    """OWNER/REPO, also from the address of its page."""
    pasted = _ADDRESS.match(name)
    return pasted[1].removesuffix(".git") if pasted else name
