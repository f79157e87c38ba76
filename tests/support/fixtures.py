"""Fixtures for every test: an installation of its own, the command in this process, and a real browser."""

import io
import json
import os
import shutil
import socket
import uuid
from urllib.parse import urlsplit

import pytest
from django.core.management import call_command

from tests.support.product import Product
from tests.support.programs import missing


@pytest.fixture(autouse=True)
def _only_loopback(monkeypatch):
    """A test that reaches for the real GitHub fails."""
    resolve = socket.getaddrinfo

    def guarded(host, *arguments, **options):
        if host not in ("127.0.0.1", "localhost", "::1", None):
            pytest.fail(f"a test tried to reach {host}")
        return resolve(host, *arguments, **options)

    monkeypatch.setattr(socket, "getaddrinfo", guarded)


@pytest.fixture
def product(tmp_path):
    """On PostgreSQL and Redis when the suite runs on those."""
    server = os.environ.get("TEST_DATABASE_URL")
    if not server:
        yield Product(tmp_path)
        return
    import psycopg

    name = f"product_{uuid.uuid4().hex}"
    # Workers of different tests must not take each other's messages.
    redis = os.environ.get("TEST_REDIS_URL")
    number = int(os.environ.get("PYTEST_XDIST_WORKER", "gw0").removeprefix("gw")) % 16
    with psycopg.connect(server, autocommit=True) as admin:
        admin.execute(f"CREATE DATABASE {name}")
        database = urlsplit(server)._replace(path=f"/{name}").geturl()
        yield Product(tmp_path, DATABASE_URL=database, REDIS_URL=f"{redis}/{number}" if redis else "")
        admin.execute(f"DROP DATABASE {name} WITH (FORCE)")


@pytest.fixture
def command(db):
    """Runs a command in this process and returns its stdout, parsed if `--json` is given."""

    def run(*arguments):
        output = io.StringIO()
        call_command(*map(str, arguments), stdout=output, stderr=io.StringIO())
        return json.loads(output.getvalue()) if "--json" in arguments else output.getvalue()

    return run


@pytest.fixture(scope="session")
def browser():
    from playwright.sync_api import sync_playwright

    names = (os.environ.get("TEST_CHROMIUM", "chromium"), "chromium-browser", "google-chrome")
    path = next(filter(None, map(shutil.which, names)), None)
    if not path:
        missing("Chromium is not on PATH; TEST_CHROMIUM can name it")
    # Playwright keeps an event loop running in this thread, which Django would take for async code.
    os.environ["DJANGO_ALLOW_ASYNC_UNSAFE"] = "1"
    with sync_playwright() as playwright:
        quiet = ["--disable-background-networking", "--disable-component-update", "--disable-quic", "--disable-gpu"]
        chromium = playwright.chromium.launch(executable_path=path, args=quiet)
        yield chromium
        chromium.close()


@pytest.fixture
def page(browser):
    """Any error in the browser's console fails the test."""
    context = browser.new_context(viewport={"width": 1280, "height": 900})
    page, errors = context.new_page(), []
    page.on("console", lambda message: message.type == "error" and errors.append(message.text))
    page.on("pageerror", lambda error: errors.append(str(error)))
    yield page
    context.close()
    assert errors == []
