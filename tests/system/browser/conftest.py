import pytest
from playwright.sync_api import expect

from tests.support.builders import REPO


@pytest.fixture
def visit(page, live_server, monkeypatch):
    # The test server would answer for all of /static/, where the product has a view for plotly.js.
    monkeypatch.setattr("django.contrib.staticfiles.handlers.StaticFilesHandler._should_handle", lambda *_: False)

    def open_page(path):
        page.goto(f"{live_server.url}/r/{REPO}/{path}")
        expect(page.locator(".chart:not([data-drawn])")).to_have_count(0, timeout=30_000)

    return open_page


@pytest.fixture
def go(page, live_server, visit, transactional_db):
    """Opens any path. `visit` sets up the static files."""
    expect.set_options(timeout=30_000)
    return lambda path: page.goto(live_server.url + path)
