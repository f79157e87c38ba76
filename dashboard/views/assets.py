"""plotly.js, straight from the installed plotly package."""

import gzip
from functools import cache
from importlib import metadata, resources

from django.http import HttpRequest, HttpResponse
from django.views.decorators.cache import cache_control
from django.views.decorators.http import require_safe
from django.views.decorators.vary import vary_on_headers

_YEAR_SECONDS = 365 * 24 * 3600


@cache
def plotly_version() -> str:
    return metadata.version("plotly")


@require_safe
@vary_on_headers("Accept-Encoding")
@cache_control(public=True, max_age=_YEAR_SECONDS, immutable=True)
def plotly_js(request: HttpRequest) -> HttpResponse:
    """Pages ask for it with the version in the query, so it can be cached for good."""
    content_type = "text/javascript; charset=utf-8"
    if "gzip" in request.headers.get("Accept-Encoding", ""):
        return HttpResponse(_compressed(), content_type, headers={"Content-Encoding": "gzip"})
    return HttpResponse(plotly_source(), content_type)


def plotly_source() -> bytes:
    return resources.files("plotly").joinpath("package_data/plotly.min.js").read_bytes()


@cache
def _compressed() -> bytes:
    return gzip.compress(plotly_source(), 6)
