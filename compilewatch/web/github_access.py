"""What someone who signed in with GitHub may do. It is kept in their session, and asked of GitHub again and again."""

import time
from typing import Any

from django.contrib import messages
from django.contrib.auth.backends import BaseBackend
from django.contrib.auth.models import AnonymousUser
from django.http import HttpRequest
from django.http.response import HttpResponseBase
from django.utils.functional import SimpleLazyObject

from compilewatch.web.middleware import Handler
from ingest.errors import ServiceError
from ingest.github.api import people
from ingest.github.api.errors import CredentialsError
from ingest.models import Repository
from ingest.schema.results import Json
from ingest.sealing import seal, unseal
from ingest.work import PassingError, Postponed

SESSION_KEY = "github"
RECHECK_SECONDS = 600
UNASKED = (ServiceError, PassingError, Postponed)


class NoAccessError(Exception):
    """Its message is for the person."""


def ask(token: str) -> Json:
    """What to keep in the session."""
    asked_at = time.time()
    try:
        given = people.repositories(token)
    except CredentialsError:
        raise NoAccessError("Your sign-in with GitHub has expired, or was revoked. Sign in again.") from None
    except UNASKED:
        raise NoAccessError("GitHub could not be asked what you may read. Sign in again in a moment.") from None
    here = Repository.objects.filter(github_id__isnull=False).values_list("github_id", flat=True)
    if not (known := given.keys() & set(here)):
        raise NoAccessError("GitHub does not give your account access to any repository that is tracked here.")
    return {"token": seal(token), "at": asked_at, "repositories": [[key, given[key]] for key in known]}


def middleware(get_response: Handler) -> Handler:
    def handle(request: HttpRequest) -> HttpResponseBase:
        user = request.user
        request.user = SimpleLazyObject(lambda: _with_access(request, user))  # type: ignore[assignment]
        return get_response(request)

    return handle


def _with_access(request: HttpRequest, user: Any) -> Any:
    if not user.is_authenticated or not (kept := request.session.get(SESSION_KEY)):
        return user
    if not 0 <= time.time() - kept["at"] < RECHECK_SECONDS:
        try:
            kept = request.session[SESSION_KEY] = ask(unseal(kept["token"]) or "")
        except NoAccessError as refusal:
            request.session.flush()
            messages.error(request, str(refusal))
            return AnonymousUser()
    user.github_access = dict(kept["repositories"])
    return user


class WritersTriage(BaseBackend):
    """`repository_view` says whether this user may write to the repository at hand."""

    def get_user_permissions(self, user_obj: Any, obj: Any = None) -> set[str]:
        return {"dashboard.triage_finding"} if getattr(user_obj, "writes_here", False) else set()
