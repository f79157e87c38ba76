"""A real browser, and a PostgreSQL and Redis that tests may break, whichever database the rest of the suite uses."""

import os
import shutil

import pytest

from tests.support.product import Product
from tests.support.programs import missing
from tests.support.servers import MissingProgramError, Postgres, Redis


def _started(server_class):
    try:
        server = server_class()
    except MissingProgramError as error:
        missing(str(error))
    with server:
        yield server


@pytest.fixture(scope="session")
def postgres():
    yield from _started(Postgres)


@pytest.fixture(scope="session")
def redis_server():
    yield from _started(Redis)


@pytest.fixture
def on_postgres(tmp_path, postgres):
    """An installation with a new database on PostgreSQL."""
    return Product(tmp_path / "on-postgres", DATABASE_URL=postgres.new_database())


@pytest.fixture(scope="session")
def browser():
    from playwright.sync_api import sync_playwright

    # The shell opens a page several times faster, as it makes no window.
    names = os.environ.get("TEST_CHROMIUM", "chromium-headless-shell"), "chromium", "chromium-browser", "google-chrome"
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
