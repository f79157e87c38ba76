"""Takes a superuser from no credentials to a first comment: create the App, install it, turn comments on."""

import json
import secrets

from django.contrib import messages
from django.contrib.auth.decorators import user_passes_test
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.crypto import constant_time_compare
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST, require_safe

from compilewatch.web.github_access import UNASKED
from compilewatch.web.middleware import site_address
from dashboard.bot import turn_on
from dashboard.middleware import POLICY
from dashboard.queries.shared.scope import whole_number
from ingest.github.api import credentials, manifest
from ingest.github.api.errors import REFUSED
from ingest.github.discover import installations
from ingest.github.discover.tracking import INSTALLATION
from ingest.models import GitHubApp, Installation, Repository, Work

_STATE = "manifest state"
_HERE = "/github/"


def _is_superuser(user: object) -> bool:
    if getattr(user, "is_authenticated", False) and not getattr(user, "is_superuser", False):
        raise PermissionDenied("Only a superuser sets up the GitHub App.")
    return getattr(user, "is_superuser", False)


for_superusers = user_passes_test(_is_superuser)


@for_superusers
@never_cache
@require_safe
def page(request: HttpRequest) -> HttpResponse:
    described = manifest.describe(site_address(request))
    context = {
        "app": GitHubApp.objects.first(),
        "has_app": credentials.is_app(),
        "from_environment": credentials.are_in_environment(),
        "github": credentials.web_url(),
        "manifest": json.dumps(described),
        "has_webhook": "hook_attributes" in described,
        "state": request.session.setdefault(_STATE, secrets.token_urlsafe()),
        "waiting": Installation.objects.filter(allowed=False).count(),
        "reading": Work.objects.filter(kind=INSTALLATION, failed=False).exists(),
        "repositories": Repository.objects.filter(tracked=True).select_related("preferences"),
    }
    response = render(request, "github_app.html", context)
    response["Content-Security-Policy"] = POLICY.replace("form-action", f"form-action {credentials.web_url()}")
    return response


@for_superusers
@require_safe
def created(request: HttpRequest) -> HttpResponse:
    """Without `state`, a link could make a superuser's browser hand this server a stranger's App."""
    state, code = request.session.get(_STATE), request.GET.get("code")
    if not state or not code or not constant_time_compare(state, request.GET.get("state", "")):
        return _refuse(request, "That App was not made from this page in this browser, so it is not used.")
    if credentials.is_app() or credentials.are_in_environment():
        return _refuse(request, "This server has credentials already. Delete the new App on GitHub.")
    try:
        app = manifest.convert(code)
    except REFUSED:  # The error would quote the code, for which anyone gets the keys.
        return _refuse(request, "GitHub no longer hands over that App. Delete it there, and create another.")
    except UNASKED:
        return _refuse(request, "GitHub did not answer. Delete the new App there, and create another.")
    del request.session[_STATE]
    return redirect(f"{app.html_url}/installations/new")


@for_superusers
@require_safe
def installed(request: HttpRequest) -> HttpResponse:
    """Anyone can forge the id, so a worker asks GitHub whose it is."""
    if credentials.is_app() and (installation_id := whole_number(request.GET.get("installation_id"))):
        installations.request_reading(installation_id)
    return redirect(_HERE)


@for_superusers
@require_POST
def comment(request: HttpRequest) -> HttpResponse:
    turn_on(repository := get_object_or_404(Repository, tracked=True, pk=whole_number(request.POST.get("on")) or 0))
    messages.success(request, f"The pull requests of {repository} now get a comment.")
    return redirect(_HERE)


def _refuse(request: HttpRequest, reason: str) -> HttpResponse:
    messages.error(request, reason)
    return redirect(_HERE)
