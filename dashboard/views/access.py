"""The one way into a repository's pages."""

from collections.abc import Callable
from functools import wraps
from typing import Any, Concatenate

from django.contrib.auth.models import AnonymousUser, User
from django.contrib.auth.views import redirect_to_login
from django.http import Http404, HttpRequest, HttpResponse
from django.http.response import HttpResponseBase
from django.shortcuts import render
from django.utils.cache import patch_cache_control

from dashboard import audience
from dashboard.queries.shared.scope import Scope
from ingest.models import Repository

ScopedView = Callable[Concatenate[HttpRequest, Scope, ...], HttpResponseBase]


def repository_view(view: ScopedView) -> Callable[..., HttpResponseBase]:
    """Calls `view(request, scope, …)`. A hidden repository and one that does not exist get the same answer."""

    @wraps(view)
    def guarded(request: HttpRequest, repo: str, **arguments: Any) -> HttpResponseBase:
        repository = Repository.objects.visible_to(request.user).one_called(repo)
        if not repository:
            if request.user.is_authenticated:
                raise Http404
            if request.headers.get("HX-Request"):  # the login page must not land inside a table
                return HttpResponse(headers={"HX-Refresh": "true"}, status=403)
            return redirect_to_login(request.get_full_path())
        writes = (
            request.user.is_authenticated
            and Repository.objects.written_by(request.user).filter(pk=repository.pk).exists()
        )
        request.user.writes_here = writes  # type: ignore[union-attr]
        audience.note_reader(stranger=not request.user.is_authenticated)
        response = view(request, Scope.from_query(repository, request.GET), **arguments)
        patch_cache_control(response, private=True)
        return response

    return guarded


def is_operator(user: User | AnonymousUser) -> bool:
    """Someone who looks after the server. No one else is told of its credentials, or how to mend them."""
    return user.is_staff or user.has_perm("ingest.add_repository") or user.has_perm("ingest.change_repository")


def render_page(request: HttpRequest, scope: Scope, template: str, /, **context: object) -> HttpResponse:
    """Renders a template that extends `repository_base.html`."""
    common = {"scope": scope, "repository": scope.repository, "stranger": audience.is_stranger()}
    return render(request, template, common | context)
