"""Uploads as real clients send them, to a real server."""

import http.client
import json
import os
import re
import socket
import subprocess
from urllib.parse import urlsplit

import requests
from urllib3 import encode_multipart_formdata

from dashboard.api.uploads import FIELDS
from dashboard.api.urls import api
from ingest import limits
from tests.support.builders import TESTS, junit, sha
from tests.support.paths import ROOT
from tests.support.product import wait_for

GUIDE = (ROOT / "docs/api.md").read_text("utf-8")
REPO = "acme/widgets"
PATH = f"/api/v1/repos/{REPO}/jobs"


def form(job, report):
    return encode_multipart_formdata({"sha": sha(0), "job": job, "files": ("junit.xml", report)})


def test_the_guide_names_every_route_and_field():
    for path in api.get_openapi_schema()["paths"]:
        short = re.sub(r"{\w+}", "ID", path.removeprefix("/api/v1/repos/{owner}/{repo}"))
        assert f"`{short or '/api/v1/repos/OWNER/REPO'}`" in GUIDE
    assert [name for name in FIELDS if f"`{name}`" not in GUIDE] == []


def test_the_guides_curl_line_on_a_repository_that_github_never_saw(product, github):
    [line] = re.findall(r"```sh\n(curl .*?)```", GUIDE, re.DOTALL)
    token = product.run("token", REPO).stdout.strip()
    product.write("junit.xml", junit(TESTS))
    name = '@test; type=x "größe" 1/2'
    with product.serve() as server:

        def run(**variables):
            known = {"COMPILEWATCH_URL": server.url, "COMPILEWATCH_TOKEN": token, "JOB": name, "no_proxy": "127.0.0.1"}
            env = {"PATH": os.environ["PATH"]} | known | variables
            return subprocess.run(["sh", "-c", line], env=env, cwd=product.folder, capture_output=True, text=True)

        def stored(answer):
            upload = requests.get(json.loads(answer.stdout)["url"], headers=bearer, timeout=30).json()
            return upload["status"] == "stored" and upload

        bearer = {"Authorization": f"Bearer {token}"}
        on_main = run(SHA=sha(0), BRANCH="main", RUN="1")
        on_pull = run(SHA=sha(1), BRANCH="topic", PULL="12", BASE_SHA=sha(0))
        upload = wait_for(lambda: stored(on_main) and stored(on_pull))
        assert upload.keys() == json.loads(re.findall(r"```json\n(.*?)```", GUIDE, re.DOTALL)[0]).keys()
        refused = run(SHA=sha(0), COMPILEWATCH_TOKEN="guess")
        assert refused.returncode != 0
        assert "token is wrong" in refused.stdout
    jobs = [(job["job"], job["pull"], len(job["measurements"])) for job in product.export(REPO)]
    assert jobs == [(name, None, len(TESTS)), (name, 12, len(TESTS))]


def test_bodies_that_are_chunked_cut_short_or_too_large(product, github):
    bearer = {"Authorization": f"Bearer {product.run('token', REPO).stdout.strip()}"}
    with product.serve() as server:

        def start(body, kind, **headers):
            connection = http.client.HTTPConnection(urlsplit(server.url).netloc, timeout=30)
            connection.request("POST", PATH, body, bearer | {"Content-Type": kind} | headers)
            return connection

        body, kind = form("chunked", junit(TESTS))
        assert start(iter([body[:100], body[100:]]), kind).getresponse().status == 202

        body, kind = form("cut", junit(TESTS))
        cut = start(body[:-200], kind, **{"Content-Length": len(body)})
        cut.sock.shutdown(socket.SHUT_WR)
        assert cut.getresponse().status == 400

        # The refusal does not wait for the body, and still reaches a client that insists on sending one.
        promised = start(b"", kind, **{"Content-Length": limits.MAX_UPLOAD_BYTES + 1})
        assert b"limit of 256 MiB" in promised.getresponse().read()
        promised.close()
        assert start(*form("large", b" " * 30 * limits.MIB), Authorization="Bearer guess").getresponse().status == 401

        assert [row["job"] for row in server.get(PATH.replace("jobs", "uploads"), headers=bearer).json()] == ["chunked"]
