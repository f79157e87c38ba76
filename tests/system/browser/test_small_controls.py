"""Controls whose faults show only in a browser."""

from django.conf import settings
from playwright.sync_api import expect

from tests.support.builders import job, load


def test_a_folder_filter_does_not_outlive_a_change_of_kind(page, visit):
    record = job(0, {"a/test_x.py::test_one": 5.0, "b/test_y.py::test_two": 6.0})
    record["measurements"].append({"kind": "step", "name": "Run the tests", "seconds": 12})
    visit(f"jobs/{load([record]).streams.get().pk}/")
    page.get_by_role("link", name="a/test_x.py", exact=True).click()
    table = page.locator("#item-table")
    expect(table.locator("tbody tr")).to_have_count(1)

    page.get_by_label("Kind").select_option("step")
    expect(table).to_contain_text("Run the tests", timeout=30_000)
    expect(table).not_to_contain_text("Only those in")
    page.get_by_label("Kind").select_option("test")
    expect(table.locator("tbody tr")).to_have_count(2, timeout=30_000)


def test_the_pin_picker_fits_a_phone(page, go, admin_client, live_server):
    load(job(index, message="Use rotary_position_embeddings_in_every_attention_block at last") for index in range(3))
    session = {"name": settings.SESSION_COOKIE_NAME, "value": admin_client.session.session_key}
    page.context.add_cookies([session | {"url": live_server.url}])
    page.set_viewport_size({"width": 360, "height": 740})
    go("/admin/dashboard/pin/add/")

    link = page.get_by_role("link", name="Pin CI at").first
    for control in (link, page.get_by_label("Search runs"), page.get_by_role("button", name="Search")):
        expect(control).to_be_in_viewport(ratio=1)
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    link.click()
    expect(page.locator("#runs")).to_be_in_viewport(ratio=1)
