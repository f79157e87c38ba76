"""The Savings page, checked as a maintainer would: from what it shows alone."""

import re

import pytest
from playwright.sync_api import expect

from tests.dashboard.savings.histories import build, compiling, plain, pushed, suite
from tests.dashboard.savings.test_patches import load_with, workflow
from tests.dashboard.savings.test_shards import sharded
from tests.support.builders import load, sha

UNITS = {"h": 3600, "m": 60, "%": 0.01}


def amount(figure):
    parts = re.findall(r"([\d.]+) ?(h|m|s|%|)", figure.replace(",", ""))
    return sum(float(number) * UNITS.get(unit, 1) for number, unit in parts)


def worked_out(line):
    """Its terms' result and the result that it states, each as the least and the most."""
    ends = [0]
    for term in line.locator("span").all():
        sign, values = term.inner_text()[0], [*map(amount, term.locator("b").inner_text().split(" to "))]
        if sign == "=":
            return [min(ends), max(ends)], [values[0], values[-1]]
        results = {"−": lambda a, b: a - b, "×": lambda a, b: a * b, "÷": lambda a, b: a / b}
        ends = [results.get(sign, lambda a, b: a + b)(end, value) for end in ends for value in values]
    raise AssertionError(line.inner_text())


def test_every_sum_gives_its_result_and_leads_to_its_runs(page, visit, admin_client, live_server):
    def commit(index):
        yield build(index, cores=1, runner="self-hosted")
        yield compiling(index, 480, name="models", runner="macos-15")
        yield plain(index, "gpu", 500, 300, queued_seconds=300, runner="gpu")
        yield from (pushed(index + 1, push, 3600 + 100 * push, runner="ubuntu-24.04") for push in (0, 1))

    load(job for index in range(6) for job in commit(index)).choose_privacy(private=True)
    page.context.add_cookies([{"name": "sessionid", "value": admin_client.session.session_key, "url": live_server.url}])
    visit("savings/")
    for title in ("Keep the compile cache", "Build on every core", "Shorten the queue", "Cancel superseded", " USD"):
        expect(page.locator(".savings")).to_contain_text(title)
    lines = page.locator(".sums dd", has_text="=").all()
    assert len(lines) >= 10
    for line in lines:
        found, stated = worked_out(line)
        assert found == pytest.approx(stated, rel=0.02), line.inner_text()

    page.set_viewport_size({"width": 375, "height": 800})
    assert page.evaluate("document.documentElement.scrollWidth") <= 375
    page.locator(".sums").get_by_role("link", name=sha(5)[:7]).first.click()
    expect(page).to_have_url(re.compile(r"/runs/\d+/"))


def test_a_patch_is_downloaded_and_the_taken_saving_names_its_commit(page, visit, command):
    load_with(workflow("pytest"), [suite(index) for index in range(3)])
    command("savings", "acme/app")
    visit("savings/")
    with page.expect_download() as download:
        page.get_by_role("link", name="Download the patch").click()
    assert download.value.path().read_text() == page.locator("pre").text_content()

    load(job for index in range(3, 6) for job in sharded(index, 8, 8, 8, 8))
    command("savings", "acme/app")
    visit("savings/")
    expect(page.locator(".savings")).to_contain_text("the job took 14m 00s before, and 4m 00s in the 3 runs since")
    expect(page.locator(".savings").get_by_role("link", name=sha(3)[:7])).to_be_visible()
