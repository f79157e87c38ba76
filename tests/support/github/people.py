"""What a person does in a browser: creating the App from a manifest, installing it, and signing in."""

import base64
import hashlib
import html
import json
import uuid
from dataclasses import dataclass, field
from urllib.parse import parse_qsl, urlencode

from tests.support.github.routing import RefusalError, Response, route


@dataclass
class Person:
    id: int
    login: str
    access: dict = field(default_factory=dict)  # "read" or "write", by repository id
    tokens: set = field(default_factory=set)  # clear it to revoke them


def _page(*buttons):
    forms = "".join(f'<a role="button" href="{html.escape(url)}">{label}</a> ' for label, url in buttons)
    return Response(200, f'<link rel="icon" href="data:,">{forms}'.encode(), {"Content-Type": "text/html"})


def _code(github, facts):
    github.codes[code := uuid.uuid4().hex] = facts
    return code


@route("POST", "/(?:organizations/([^/]+)/)?settings/apps/new", "nothing")
def new_app(request, organisation):
    manifest = json.loads(dict(parse_qsl(request.body.decode()))["manifest"])
    hook = manifest.get("hook_attributes", {}).get("url", "")
    if "url" not in manifest or "localhost" in hook or (manifest.get("default_events") and not hook):
        raise RefusalError(422, "Invalid GitHub App configuration")
    back = urlencode({"code": _code(request.github, (manifest, organisation)), "state": request.query["state"]})
    return _page(("Create GitHub App", f"{manifest['redirect_url']}?{back}"))


@route("POST", "/app-manifests/([^/]+)/conversions", "nothing")
def convert(request, code):
    github = request.github
    if code not in github.codes:
        raise RefusalError(404)
    github.manifest, organisation = github.codes.pop(code)
    github.permissions, github.callback_urls = github.manifest["default_permissions"], github.manifest["callback_urls"]
    github.app_owner["login"] = organisation or github.login
    return {
        "id": int(github.app_id),
        "slug": "compilewatch",
        "html_url": f"{github.url}/apps/compilewatch",
        "pem": github.app_env["GITHUB_APP_PRIVATE_KEY"],
        "client_id": github.client_id,
        "client_secret": github.client_secret,
        "webhook_secret": github.webhook_secret if "hook_attributes" in github.manifest else None,
    }


@route("GET", "/apps/compilewatch/installations/new", "nothing")
def install(request):
    query = urlencode({"installation_id": request.github.installation_id, "setup_action": "install"})
    return _page(("Install", f"{request.github.manifest['setup_url']}?{query}"))


@route("GET", "/login/oauth/authorize", "nothing")
def authorize(request):
    github, query = request.github, request.query
    if query["client_id"] != github.client_id or query["redirect_uri"] not in github.callback_urls:
        raise RefusalError(404)
    back = f"{query['redirect_uri']}?state={query['state']}"
    code = _code(github, (github.visitor, query["code_challenge"]))
    return _page(("Authorize", f"{back}&code={code}"), ("Cancel", f"{back}&error=access_denied"))


@route("POST", "/login/oauth/access_token", "nothing")
def exchange(request):
    """Its answer is a form, and has status 200 even if it is a refusal."""
    github, sent = request.github, dict(parse_qsl(request.body.decode()))
    person, challenge = github.codes.pop(sent["code"], (None, None))
    proof = base64.urlsafe_b64encode(hashlib.sha256(sent["code_verifier"].encode()).digest()).decode().rstrip("=")
    answer = {"error": "bad_verification_code"}
    if (sent["client_id"], sent["client_secret"], proof) == (github.client_id, github.client_secret, challenge):
        person.tokens.add(token := f"ghu_{uuid.uuid4().hex}")
        answer = {"access_token": token, "expires_in": 28800, "refresh_token": "ghr_unused", "token_type": "bearer"}
    return Response(200, urlencode(answer).encode(), {"Content-Type": "application/x-www-form-urlencoded"})


@route("GET", "/user/installations")
def list_installations(request):
    return request.page([{"id": request.github.installation_id}] if request.person.access else [], "installations")


@route("GET", r"/user/installations/\d+/repositories")
def list_readable(request):
    access = request.person.access
    readable = [repo for repo in request.github.repos if repo.id in access]
    rows = [repo.to_json() | {"permissions": {"pull": True, "push": access[repo.id] == "write"}} for repo in readable]
    return request.page(rows, "repositories")
