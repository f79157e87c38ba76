"""Sees each request first, and leaves it in a form that everything later can rely on."""

from collections.abc import Callable

from django.conf import settings
from django.core.exceptions import DisallowedHost
from django.http import HttpRequest, HttpResponseBadRequest
from django.http.response import HttpResponseBase

from compilewatch import config
from ingest.schema.validation import clean_text

Handler = Callable[[HttpRequest], HttpResponseBase]

_UNKNOWN_HOST = (
    "compilewatch does not answer to this host name. "
    f"Set {config.URL.name} to its public address, or add the name to {config.ALLOWED_HOSTS.name}.\n"
)


def site_address(request: HttpRequest) -> str:
    return settings.PUBLIC_URL or request.build_absolute_uri("/").rstrip("/")


def entrance(get_response: Handler) -> Handler:
    def handle(request: HttpRequest) -> HttpResponseBase:
        if request.path_info == "/healthz":  # A probe calls a container by whatever address it was given.
            request.META["HTTP_HOST"] = "localhost"
        try:
            request.get_host()
        except DisallowedHost:
            return HttpResponseBadRequest(_UNKNOWN_HOST, content_type="text/plain")
        if settings.SECURE_SSL_REDIRECT:  # Behind a proxy that does not name the scheme, the redirect would loop.
            request.META.setdefault("HTTP_X_FORWARDED_PROTO", "https")
        _replace_nul(request)
        return get_response(request)

    return handle


def _replace_nul(request: HttpRequest) -> None:
    """PostgreSQL refuses even to compare with a NUL. Stored names have theirs replaced in the same way."""
    request.path_info = clean_text(request.path_info)
    request.META["QUERY_STRING"] = request.META.get("QUERY_STRING", "").replace("%00", "%EF%BF%BD")
