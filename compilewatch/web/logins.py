"""How django-axes counts failed logins. It guards every login form, the admin's too."""

from contextlib import suppress
from ipaddress import ip_address, ip_network
from typing import Any

from axes.handlers.database import AxesDatabaseHandler
from axes.models import AccessAttempt
from django.conf import settings
from django.db.models import Sum
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from ingest.schema.validation import clean_text

# An office shares one address, so an address may fail this many times as often as one name at it.
NAMES_PER_ADDRESS = 10
_NAME_CHARS = 255


class Handler(AxesDatabaseHandler):  # type: ignore[misc]
    """Locks a name at an address, so that a stranger cannot lock its owner out; and an address that tries many."""

    def get_failures(self, request: Any, credentials: dict[str, Any] | None = None) -> int:
        since = request.axes_attempt_time - settings.AXES_COOLOFF_TIME
        attempts = AccessAttempt.objects.filter(ip_address=request.axes_ip_address, attempt_time__gte=since)
        of_any_name = attempts.aggregate(total=Sum("failures_since_start", default=0))["total"]
        return int(max(super().get_failures(request, credentials), of_any_name // NAMES_PER_ADDRESS))


def client_address(request: HttpRequest) -> str | None:
    """Each proxy appends its caller to X-Forwarded-For. Entries before those are the client's own claim."""
    forwarded = [entry.strip() for entry in request.META.get("HTTP_X_FORWARDED_FOR", "").split(",")]
    reported = forwarded[-settings.PROXIES :][0] if settings.PROXIES else ""
    return _as_client(reported) or _as_client(request.META.get("REMOTE_ADDR", ""))


def _as_client(text: str) -> str | None:
    without_port = text.rpartition(":")[0].strip("[]")
    for candidate in (text, without_port):
        with suppress(ValueError):
            address = ip_address(candidate.partition("%")[0])
            address = getattr(address, "ipv4_mapped", None) or address
            # One IPv6 machine is given a whole /64.
            return str(address if address.version == 4 else ip_network((address, 64), strict=False).network_address)
    return None


def login_name(request: HttpRequest, credentials: dict[str, Any] | None) -> str:
    """Cut to fit its column."""
    return clean_text((credentials or request.POST).get("username") or "")[:_NAME_CHARS]


def locked_out(request: HttpRequest, *_: object) -> HttpResponse:
    seconds = int(settings.AXES_COOLOFF_TIME.total_seconds())
    response = render(request, "registration/locked_out.html", {"minutes": seconds // 60}, status=429)
    response["Retry-After"] = seconds
    return response
