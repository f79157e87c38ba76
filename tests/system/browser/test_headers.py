from playwright.sync_api import expect

from tests.dashboard.includes.projects import HEAVY, PLAIN, recorded
from tests.support.builders import REPO, load


def test_from_the_sorted_table_to_a_header_to_its_finding_and_back(page, go):
    load(recorded(index, HEAVY if index >= 8 else PLAIN) for index in range(14))
    go(f"/r/{REPO}/")
    page.get_by_role("link", name="Headers", exact=True).click()
    names = page.locator("#headers tbody td.name")
    expect(names.first).to_have_text("src/common.h")
    page.get_by_role("link", name="Units", exact=True).click()
    expect(names.first).to_have_text("<string>")
    page.get_by_role("searchbox").fill("common")
    page.keyboard.press("Enter")
    expect(names).to_have_text(["src/common.h"])

    names.get_by_role("link").click()
    expect(page.locator(".legendtext")).to_have_text(["Runs", "Finding"])
    page.locator(".findings .summary").first.click()
    page.get_by_role("link", name="src/text.h", exact=True).click()
    expect(page.locator("h1")).to_have_text("src/text.h")
    expect(page.locator("section", has_text="Included by")).to_contain_text("src/common.h:2")
