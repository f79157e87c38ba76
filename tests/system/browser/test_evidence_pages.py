"""What only a real browser can show. The `page` fixture fails a test on any error in the console."""

import json

from playwright.sync_api import expect

from tests.dashboard.views.histories import HOSTILE, cached, everything, shards
from tests.support.builders import TESTS, load, sha


def test_long_names_with_markup_are_drawn_as_text_and_fit_a_phone(page, visit):
    run = load(everything(range(3), HOSTILE + "x" * 60 + "<b>")).runs.filter(pull=None).last()
    page.set_viewport_size({"width": 360, "height": 740})
    for path in (f"runs/{run.pk}/", "caches/", "nightly/", "compare/", "pulls/1/", "shards/", "setup/"):
        visit(path)
        assert page.evaluate("document.documentElement.scrollWidth") <= 360, path
        if path.startswith(("runs", "caches")):
            assert "<b>" in page.locator(".plot").first.text_content(), path


def test_a_commit_is_chosen_from_a_list(page, visit):
    load([cached(0, cold=True), cached(1), cached(2)])
    visit("compare/")
    with page.expect_navigation():
        page.locator("select[name=before]").select_option(sha(0))
    expect(page.locator(".chart .bartext")).to_have_text(["24m 48s", "−18m 36s", "6m 12s"], timeout=30_000)


def test_the_durations_arrive_as_a_file(page, visit):
    load(record for index in range(3) for record in shards(index))
    visit("shards/")
    with page.expect_download() as download:
        page.get_by_role("link", name="Download .test_durations").click()
    assert download.value.suggested_filename.lstrip(".") == "test_durations"
    assert json.loads(download.value.path().read_text()) == TESTS
