import pytest
from playwright.sync_api import expect

from tests.dashboard.bot.scenes import BASE, main_history
from tests.support.builders import REPO, job, pull_job, sha
from tests.support.product import wait_for

PINS = "/admin/dashboard/pin/"
PASSWORD = "only for this test"


@pytest.fixture
def server(github, product):
    release = job(5, parents=[sha(4)], message="Release <b>1.0</b>")
    product.load([*main_history(), release, pull_job(1, BASE)])
    product.env["DJANGO_SUPERUSER_PASSWORD"] = PASSWORD
    product.run("createsuperuser", "--noinput", "--username", "maintainer", "--email", "ci@example.com")
    with product.serve() as running:
        yield running


def test_an_admin_pins_and_lifts_and_the_report_follows(server, page):
    def report_shows(index):
        return sha(index)[:7] in page.request.get(f"{server.url}/r/{REPO}/pulls/1/").text()

    page.goto(f"{server.url}/admin/login/?next={PINS}")
    page.get_by_label("Username").fill("maintainer")
    page.get_by_label("Password").fill(PASSWORD)
    page.keyboard.press("Enter")
    page.get_by_role("link", name="Add baseline pin").first.click()
    assert not report_shows(5)
    with page.expect_navigation():
        page.get_by_label("Search runs").fill("release")
        page.keyboard.press("Enter")
    expect(page.locator("#runs tbody tr")).to_have_count(1)
    expect(page.locator("#runs")).to_contain_text(f"{sha(5)[:7]} Release <b>1.0</b>")
    page.get_by_role("link", name="Pin CI at").click()
    page.get_by_label("Note").fill("the first release")
    page.get_by_role("button", name="Pin", exact=True).click()
    page.get_by_role("cell", name="In force").wait_for()
    wait_for(lambda: report_shows(5))

    page.locator("#result_list").get_by_role("link", name=f"{REPO} at").click()
    page.get_by_role("button", name="Lift this pin").click()
    page.get_by_role("cell", name="Lifted").wait_for()
    expect(page.locator(".field-set_by, .field-lifted_by")).to_have_text(["maintainer"] * 2)
    wait_for(lambda: report_shows(BASE) and not report_shows(5))
