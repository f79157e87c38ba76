"""The two HTTP servers: credentials, quota, conditional requests and injected faults."""

import hashlib
import hmac
import json
import re
import threading
import time
import traceback
import uuid
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, unquote, urlsplit

import jwt
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa

from tests.support.github.routing import ROUTES, RefusalError, Request, Response, first
from tests.support.github.world import Repo


@cache
def _app_key():
    return rsa.generate_private_key(65537, 2048)


@dataclass
class _Fault:
    pattern: str
    times: int
    response: Response | None  # None cuts the real answer short
    applied: bool = False


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        with suppress(ConnectionError):
            super().handle()

    def _answer(self):
        github, url = self.server.github, urlsplit(self.path)
        headers = {name.lower(): value for name, value in self.headers.items()}
        body = self.rfile.read(int(headers.get("content-length", 0)))
        path = unquote(url.path).removeprefix("/api/v3")
        response = github.answer(Request(github, self.command, path, dict(parse_qsl(url.query)), headers, body))
        time.sleep(github.latency_seconds)
        self.send_response(response.status)
        for name, value in (response.headers | {"Content-Length": len(response.body)}).items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(response.body[: len(response.body) // 2] if response.cut else response.body)
        self.close_connection |= response.cut

    do_GET = do_POST = do_PATCH = do_DELETE = _answer  # noqa: N815

    def log_message(self, *arguments):
        """`GitHub.requests` is the log."""


class _Server(ThreadingHTTPServer):
    request_queue_size = 128

    def __init__(self, github):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.github, self.url = github, f"http://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()


class GitHub:
    """Public attributes may be changed while it serves. Fault patterns are searched for in "METHOD /path"."""

    token, login = "stand-in-token", "ci-account"
    app_id, bot_login = "1234", "compilewatch[bot]"
    client_id, client_secret, webhook_secret = "Iv1.stand-in", "stand-in-client-secret", "stand-in-webhook-secret"

    def __init__(self):
        self.repos, self.requests, self.blobs = [], [], {}
        self.permissions = dict.fromkeys(("metadata", "actions", "contents"), "read")
        self.permissions |= dict.fromkeys(("pull_requests", "statuses", "checks"), "write")
        self.installation_id, self.installation_tokens = 55, set()
        self.app_owner = self.installed_by = {"id": 7, "login": "acme"}
        self.people, self.visitor = [], None  # `visitor` is logged in to GitHub in the browser
        self.manifest, self.callback_urls, self.codes = None, [], {}
        self.latency_seconds, self.max_per_page = 0, 100
        self.largest_jobs_page, self.has_payment_method = 100, True
        self.plain_list_fails = False
        self.stale_after = None  # filtered lists of runs leave out those created after this
        self.hourly_limit, self.hour_seconds = 5000, 3600
        self.lock = threading.RLock()
        self._crashes = []
        self.clear_faults()

    def __enter__(self):
        self._servers = _Server(self), _Server(self)
        self.url, self.blob_url = (server.url for server in self._servers)
        return self

    def __exit__(self, *error):
        for server in self._servers:
            server.shutdown()
            server.server_close()
        assert not self._crashes, self._crashes[0]

    @property
    def env(self):
        return {"GITHUB_API_URL": self.url, "GITHUB_TOKEN": self.token}

    @property
    def app_env(self):
        form = serialization.Encoding.PEM, serialization.PrivateFormat.TraditionalOpenSSL, serialization.NoEncryption()
        key = _app_key().private_bytes(*form).decode()
        return self.env | {"GITHUB_TOKEN": "", "GITHUB_APP_ID": self.app_id, "GITHUB_APP_PRIVATE_KEY": key}

    def add_repo(self, name="acme/app", **more):
        self.repos.append(Repo(name, **more))
        return self.repos[-1]

    def fail(self, pattern, status=502, times=1, *, applied=False):
        """With `applied`, a write takes effect before the error is sent."""
        self._faults.append(_Fault(pattern, times, RefusalError(status).response, applied))

    def cut(self, pattern="/blob/", times=1):
        self._faults.append(_Fault(pattern, times, None, applied=True))

    def secondary_limit(self, pattern="/repos/", status=403, retry_after=1, times=1):
        headers = {"Retry-After": retry_after} if retry_after else {}
        refusal = RefusalError(status, "You have exceeded a secondary rate limit.", headers)
        self._faults.append(_Fault(pattern, times, refusal.response))

    def primary_limit(self, remaining=0, seconds=3600):
        self.remaining, self._reset = remaining, int(time.time()) + seconds

    def clear_faults(self):
        self._faults = []
        self.primary_limit(self.hourly_limit, self.hour_seconds)

    def delivery(self, event, payload, secret):
        """The headers and body of a signed webhook."""
        body = json.dumps(payload).encode()
        signature = "sha256=" + hmac.new(secret.encode(), body, "sha256").hexdigest()
        headers = {"X-GitHub-Event": event, "X-GitHub-Delivery": str(uuid.uuid4()), "X-Hub-Signature-256": signature}
        return headers | {"Content-Type": "application/json"}, body

    def answer(self, request):
        with self.lock:
            request.at = time.monotonic()
            try:
                response = self._download(request) if request.path.startswith("/blob/") else self._api(request)
            except Exception:
                self._crashes.append(traceback.format_exc())
                response = Response(500)
            request.status = response.status
            self.requests.append(request)
            return response

    def _download(self, request):
        def serve(request):
            if "authorization" in request.headers or request.path not in self.blobs:
                raise RefusalError(403)
            return Response(200, self.blobs.pop(request.path))

        return self._with_faults(request, serve)

    def _api(self, request):
        if by_id := re.match(r"/repositories/(\d+)", request.path):
            names = [f"/repos/{repo.name}" for repo in self.repos if repo.id == int(by_id[1])]
            request.path = next(iter(names), by_id[0]) + request.path[by_id.end() :]
        if time.time() >= self._reset:
            self.primary_limit(self.hourly_limit, self.hour_seconds)
        response = self._with_faults(request, self._dispatch)
        if response.status == 200:
            token = request.headers.get("authorization", "").encode()  # an ETag is good for one token alone
            response.headers["ETag"] = f'W/"{hashlib.sha1(token + response.body).hexdigest()}"'
            if request.method == "GET" and request.headers.get("if-none-match") == response.headers["ETag"]:
                response = Response(304)
        self.remaining = max(0, self.remaining - (response.status != 304))
        quota = {"Limit": self.hourly_limit, "Remaining": self.remaining, "Reset": self._reset}
        response.headers |= {f"X-RateLimit-{name}": value for name, value in quota.items()}
        return response

    def _with_faults(self, request, serve):
        fault = next((fault for fault in self._faults if fault.times and re.search(fault.pattern, str(request))), None)
        try:
            response = serve(request) if not fault or fault.applied else None
        except RefusalError as refusal:
            response = refusal.response
        if fault:
            fault.times -= 1
            response = fault.response or response
        body = response.body if isinstance(response.body, bytes) else json.dumps(response.body).encode()
        return Response(response.status, body, dict(response.headers), cut=bool(fault and not fault.response))

    def _dispatch(self, request):
        authorization = request.headers.get("authorization")
        request.person = next((p for p in self.people if (authorization or "").partition(" ")[2] in p.tokens), None)
        request.actor = "person" if request.person else self._identify(authorization)
        if not self.remaining:
            raise RefusalError(403, "API rate limit exceeded")
        if request.path.startswith("/repos/"):
            name = "/".join(request.path.split("/")[2:4]).lower()
            visible = [repo for repo in self.repos if not repo.private or request.actor != "anonymous"]
            current = [repo for repo in visible if repo.name.lower() == name]
            request.repo = first(current or (repo for repo in visible if name in repo.former_names))
            if not current:
                below = request.path[len(f"/repos/{name}") :]
                return Response(301, headers={"Location": f"{self.url}/repositories/{request.repo.id}{below}"})
        for method, pattern, needs, endpoint in ROUTES:
            if method == request.method and (match := pattern.fullmatch(request.path)):
                self._authorize(request, needs)
                result = endpoint(request, *match.groups())
                return result if isinstance(result, Response) else Response(201 if method == "POST" else 200, result)
        raise RefusalError(404)

    def _identify(self, authorization):
        if authorization is None:
            return "anonymous"
        token = authorization.partition(" ")[2]
        if token == self.token or token in self.installation_tokens:
            return "user" if token == self.token else "installation"
        with suppress(jwt.PyJWTError):
            jwt.decode(token, _app_key().public_key(), ["RS256"], issuer=self.app_id)
            return "app"
        raise RefusalError(401, "Bad credentials")

    def _authorize(self, request, needs):
        if needs == "nothing":
            return
        level = "read" if request.method == "GET" else "write"
        if (needs == "app") != (request.actor == "app") or (request.actor, level) == ("anonymous", "write"):
            raise RefusalError(401, "Requires authentication")
        if needs != "app" and self.permissions.get(needs) not in (level, "write"):
            raise RefusalError(403, "Resource not accessible", {"X-Accepted-GitHub-Permissions": f"{needs}={level}"})
