"""Keeps what was typed into a form that was refused, until its page is next shown to someone who is logged in."""

from urllib.parse import urlsplit

from django.conf import settings
from django.contrib.auth.views import redirect_to_login
from django.http import HttpRequest, HttpResponse
from django.utils.datastructures import MultiValueDict
from django.utils.http import url_has_allowed_host_and_scheme

from dashboard.middleware import Handler

MOST_CHARACTERS = 50_000
_KEY = "draft"
_LOGINS = (str(settings.LOGIN_URL), "/admin/login/")
_NO_FORMS = ("/api/", "/webhooks/", "/accounts/", *_LOGINS)


def keep_refused_forms(get_response: Handler) -> Handler:
    """After a login that ended, the way leads through the login page to the form, not to where it was sent."""

    def handle(request: HttpRequest) -> HttpResponse:
        response = get_response(request)
        if request.method != "POST" or request.path.startswith(_NO_FORMS):
            return response
        refused = response.status_code == 403 or response.get("Location", "").startswith(_LOGINS)
        if refused and (page := page_of_form(request)):
            keep(request, page)
            if not request.user.is_authenticated:
                return redirect_to_login(page)
        return response

    return handle


def page_of_form(request: HttpRequest) -> str | None:
    """The path of the page that sent a form, if that is one of this site's."""
    if request.method != "POST":
        return None
    host = request.get_host()
    page = request.POST.get("next") or request.headers.get("Referer", "")
    if not all(url_has_allowed_host_and_scheme(url, host) for url in (page, request.headers.get("Origin", page))):
        return None
    path = urlsplit(page)._replace(scheme="", netloc="", fragment="").geturl()
    return path if path.startswith("/") and url_has_allowed_host_and_scheme(path, None) else None


def keep(request: HttpRequest, page: str) -> None:
    fields = {name: values for name, values in request.POST.lists() if "password" not in name and "csrf" not in name}
    if len(str(fields)) <= MOST_CHARACTERS:
        request.session[_KEY] = {"path": urlsplit(page).path, "fields": fields}


def context(request: HttpRequest) -> dict[str, object]:
    """For templates: `draft` has this page's kept fields, and `form_page` is where a refused form came from."""
    if request.method == "POST":
        return {"form_page": lambda: page_of_form(request)}
    if not hasattr(request, "user") or request.session.get(_KEY, {}).get("path") != request.path:
        return {}
    if not request.user.is_authenticated:
        return {}
    fields = request.session.pop(_KEY)["fields"]
    return {"draft": MultiValueDict(fields), "draft_lists": fields}
