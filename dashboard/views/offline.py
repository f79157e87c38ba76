"""A pull request's page as one file that needs no server. It is the page itself, with what it loads put inside."""

import base64
import inspect
import mimetypes
import re
from pathlib import Path

from django.conf import settings
from django.contrib.auth.models import AnonymousUser
from django.contrib.sessions.backends.signed_cookies import SessionStore
from django.contrib.staticfiles import finders
from django.http import HttpRequest
from django.urls import reverse

from dashboard import audience
from dashboard.queries.shared.scope import Scope
from dashboard.views import assets
from dashboard.views.pulls import pull_page
from ingest.models import Repository

# Templates escape what users wrote, so none of it can match these.
_ASSET = re.compile(rf'(<(?:link|script|img)\b[^<>]*?)"({re.escape(settings.STATIC_URL)}[^"?]+)"')
_PLOTLY = re.compile(r'data-plotly="[^"]*"')
_OWN_LINK = re.compile(r'(<a\b[^<>]*?) href="([/?][^"]*)"')
_RELATIVE_TIME = re.compile(r'(<time\b[^<>]* title="([^"]*)">)[^<]*')

_HEAD = """<meta http-equiv="Content-Security-Policy" content="default-src data: blob: 'unsafe-inline'">
<style>
  .tabs, .account a, footer a, main form, .actions, a.button:not([href]) { display: none !important; }
  a:not([href]), a:not([href]):hover { color: inherit; text-decoration: none; }
</style>
</head>"""


def pull_page_file(repository: Repository, number: int) -> str:
    """Links to other pages are kept only where the installation knows its own address."""
    request = HttpRequest()
    request.method, request.user, request.session = "GET", AnonymousUser(), SessionStore()
    request.path = f"{repository.get_absolute_url()}pulls/{number}/"
    view = inspect.unwrap(pull_page)  # Whoever runs a command may see every repository.
    with audience.reading(stranger=not repository.private):  # The file is passed on, as a workflow's artifact is.
        html: str = view(request, Scope(repository, repository.default_branch), number).text

    def link(match: re.Match[str]) -> str:
        address = settings.PUBLIC_URL + (request.path if match[2].startswith("?") else "") + match[2]
        return f'{match[1]} href="{address}"' if settings.PUBLIC_URL else match[1]

    html = _OWN_LINK.sub(link, _RELATIVE_TIME.sub(r"\1\2", html.replace("</head>", _HEAD, 1)))
    html = _ASSET.sub(lambda match: f'{match[1]}"{_data_url(match[2], _static(match[2]))}"', html)
    plotly = _data_url(reverse("plotly"), assets.plotly_source()) if 'class="chart"' in html else ""
    return _PLOTLY.sub(lambda _: f'data-plotly="{plotly}"', html)


def _static(url: str) -> bytes:
    return Path(str(finders.find(url.removeprefix(settings.STATIC_URL)))).read_bytes()


def _data_url(name: str, content: bytes) -> str:
    return f"data:{mimetypes.guess_type(name)[0]};charset=utf-8;base64,{base64.b64encode(content).decode()}"
