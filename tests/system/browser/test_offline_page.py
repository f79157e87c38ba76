from playwright.sync_api import expect

from tests.support.builders import REPO, job, load, pull_job, slowed

ODD = '</script><img src="/static/x.svg"> <a href="/r/">'


def test_a_pull_requests_page_opens_from_one_file_with_its_charts(page, command, tmp_path):
    load([*(job(index, name=ODD) for index in range(12)), pull_job(1, 11, slowed(6, 11), name=ODD)], private=True)
    printed = command("report", REPO, "--pull", 1, "--html", path := tmp_path / "pull.html")
    assert "test_11" in printed
    fetched = []
    page.on("request", lambda request: fetched.append(request.url[:5]))
    page.goto(path.as_uri())
    expect(page.locator(".chart[data-drawn] svg").first).to_be_visible(timeout=60_000)
    expect(page.locator("main")).to_contain_text("test_11")
    assert [scheme for scheme in fetched if scheme != "data:"] == ["file:"]
    assert page.locator("a[href^='/'], a[href^='?'], main img").count() == 0
    assert " ago" not in page.inner_text("main")
