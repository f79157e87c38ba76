"""Fixtures for every test: an installation of its own, the command in this process, a visitor, and GitHub."""

import gc
import io
import json
import os
import socket
import uuid
from urllib.parse import urlsplit

import pytest
from django.core.management import call_command

from compilewatch.database import mark_as_migrated
from ingest.github.api import credentials
from tests.support import queries
from tests.support.github import GitHub
from tests.support.product import Product
from tests.support.visitor import Visitor


def pytest_addoption(parser):
    queries.add_options(parser)


def pytest_configure(config):
    queries.configure(config)


def pytest_collection_finish():
    """Or the collector would walk every module and test again and again."""
    gc.freeze()
    gc.set_threshold(20_000)


@pytest.fixture(scope="session")
def django_db_setup(django_db_setup, django_db_blocker):
    with django_db_blocker.unblock():
        mark_as_migrated()


@pytest.fixture(autouse=True)
def _only_loopback(monkeypatch):
    """A test that reaches for the real GitHub fails."""
    resolve = socket.getaddrinfo

    def guarded(host, *arguments, **options):
        if host not in ("127.0.0.1", "localhost", "::1", None):
            pytest.fail(f"a test tried to reach {host}")
        return resolve(host, *arguments, **options)

    monkeypatch.setattr(socket, "getaddrinfo", guarded)


@pytest.fixture(autouse=True)
def _steady_credentials(monkeypatch):
    """They are read again every few seconds, which would add a query to whatever a test is counting just then."""
    monkeypatch.setattr(credentials, "NOTICED_WITHIN_SECONDS", 3600)
    credentials.read_again()


@pytest.fixture
def product(tmp_path):
    """On PostgreSQL and Redis when the suite runs on those."""
    yield from _installation(tmp_path)


@pytest.fixture
def other_product(tmp_path):
    yield from _installation(tmp_path / "other")


def _installation(folder):
    server = os.environ.get("TEST_DATABASE_URL")
    if not server:
        yield Product(folder)
        return
    import psycopg

    name = f"product_{uuid.uuid4().hex}"
    # Workers of different tests must not take each other's messages.
    redis = os.environ.get("TEST_REDIS_URL")
    number = int(os.environ.get("PYTEST_XDIST_WORKER", "gw0").removeprefix("gw")) % 16
    with psycopg.connect(server, autocommit=True) as admin:
        admin.execute(f"CREATE DATABASE {name}")
        database = urlsplit(server)._replace(path=f"/{name}").geturl()
        yield Product(folder, DATABASE_URL=database, REDIS_URL=f"{redis}/{number}" if redis else "")
        admin.execute(f"DROP DATABASE {name} WITH (FORCE)")


@pytest.fixture
def command(db):
    """Runs a command in this process and returns its stdout, parsed if `--json` is given."""

    def run(*arguments):
        output = io.StringIO()
        call_command(*map(str, arguments), stdout=output, stderr=io.StringIO())
        return json.loads(output.getvalue()) if "--json" in arguments else output.getvalue()

    return run


@pytest.fixture
def visitor(client, db):
    return Visitor(client)


@pytest.fixture
def github(settings, request):
    """A running stand-in. This process's settings point at it, and so does `product` if the test has one."""
    with GitHub() as stand_in:
        for name, value in stand_in.env.items():
            setattr(settings, name, value)
        if "product" in request.fixturenames:
            request.getfixturevalue("product").env |= stand_in.env
        yield stand_in


@pytest.fixture
def github_app(github, settings, request):
    """The same, with an App's credentials in place of the token."""
    for name, value in github.app_env.items():
        setattr(settings, name, value)
    if "product" in request.fixturenames:
        request.getfixturevalue("product").env |= github.app_env
    return github
