"""The demo, served for real, in real Chromium. The `page` fixture fails a test on any error in the console."""

import re

import pytest
from playwright.sync_api import expect

from tests.support.github import GitHub
from tests.support.product import Product

PASSWORD = "a long enough password"
SECTIONS = ("", "findings/", "savings/", "compare/", "caches/", "shards/", "nightly/", "setup/")


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    with GitHub() as github:
        product = Product(tmp_path_factory.mktemp("demo"), DJANGO_SUPERUSER_PASSWORD=PASSWORD, **github.env)
        product.run("createsuperuser", "--noinput", "--username", "admin", "--email", "admin@example.com")
        with product.serve("--demo") as server:
            yield server.url


@pytest.fixture(autouse=True)
def _front_page(page, demo):
    expect.set_options(timeout=30_000)
    page.goto(demo)


def follow(page, *texts):
    for text in texts:
        with page.expect_navigation():
            page.locator("main").get_by_role("link", name=text).first.click()
        expect(page.locator(".chart:not([data-drawn])")).to_have_count(0)


def expect_a_drawn_chart(page):
    expect(page.locator(".chart .point").first).to_be_visible()


def test_the_cold_cache(page):
    follow(page, "demo/vision-models")
    expect_a_drawn_chart(page)
    follow(page, "The compile cache was lost")
    expect_a_drawn_chart(page)
    expect(page.locator("dd", has=page.locator("mark"))).to_have_text([re.compile("^inductor-")] * 2)
    follow(page, "test_compiled[mask2former]")
    expect(page.locator(".chart").first.locator(".legendtext")).to_contain_text(["Warm", "Cold"])


def test_the_limiting_file_and_the_slow_shard(page):
    follow(page, "demo/tensor-engine", re.compile(r"op_bindings.cpp .* holds up"))
    expect_a_drawn_chart(page)
    follow(page, "The build's timeline")
    expect(page.locator("main")).to_contain_text("op_bindings.cpp")
    expect_a_drawn_chart(page)
    page.get_by_role("link", name="Overview").first.click()
    follow(page, "times the mean of the 2 shards")
    expect(page.locator(".legendtext")).to_have_text(["Shard 1", "Shard 2"])
    follow(page, "A balanced plan")
    expect_a_drawn_chart(page)


def test_the_nightly_matrix(page):
    follow(page, "demo/gpu-backend", "TRITON_VERSION went from")
    expect(page.locator("dt:text-is('TRITON_VERSION') + dd")).to_have_text("3.6.1 → 3.7.0")
    expect_a_drawn_chart(page)
    page.get_by_role("link", name="Nightly", exact=True).first.click()
    expect(page.locator("main")).to_contain_text("bfloat16")


def test_the_graph_break(page):
    follow(page, "demo/physics-models", "gained 1 graph break")
    expect_a_drawn_chart(page)
    follow(page, "test_compiled_step[weather_transformer]")
    expect(page.locator("li", has_text="Graph break:")).to_contain_text("physics/weather/rollout.py:212")


def test_the_table_searches_and_sorts_in_place_and_back_returns_to_it(page):
    follow(page, "demo/vision-models", re.compile("^compile-tests$"))
    rows = page.locator("#items tbody tr")
    page.keyboard.press("/")
    page.keyboard.type("transforms")
    expect(rows).to_have_count(5)
    page.locator("#sort-name").click()
    expect(rows.first).to_contain_text("test_collate")
    page.locator("#sort-name").click()
    expect(rows.first).to_contain_text("test_resize")
    page.get_by_role("searchbox").fill("transforms test_r")
    expect(rows).to_have_count(2)
    expect(rows).to_contain_text(["test_resize", "test_random_crop"])
    follow(page, "test_resize")
    page.go_back()
    expect(rows).to_have_count(2)
    expect(page.locator("h1")).to_have_text("compile-tests")


def test_a_point_opens_its_run_and_the_period_goes_along(page):
    follow(page, "demo/vision-models")
    with page.expect_navigation():
        page.get_by_label("Period").select_option("7 days")
    expect(page.locator(".chart[data-drawn]")).to_be_visible()
    page.locator(".chart .point").nth(2).hover(force=True)
    expect(page.locator(".hovertext")).to_contain_text("compile-tests")
    page.locator(".chart .point").nth(2).click(force=True)
    expect(page).to_have_url(re.compile(r"/runs/\d+/\?days=7$"))


def test_charts_follow_the_theme_and_the_choice_is_kept(page):
    follow(page, "demo/vision-models")
    line = page.locator(".chart .scatterlayer .js-line").first
    expect(line).to_have_css("stroke", "rgb(53, 88, 214)")
    page.get_by_label("Switch between light and dark").click()
    expect(line).to_have_css("stroke", "rgb(124, 155, 255)")
    page.reload()
    expect(page.locator("body")).to_have_css("background-color", "rgb(14, 17, 22)")


def test_no_page_is_wider_than_a_phone(page, demo):
    page.set_viewport_size({"width": 360, "height": 740})

    def expect_it_to_fit():
        expect(page.locator(".chart:not([data-drawn])")).to_have_count(0)
        assert page.evaluate("document.documentElement.scrollWidth") <= 360, page.url

    expect_it_to_fit()
    for text in ("demo/gpu-backend", "TRITON_VERSION went from", "Nightly / inductor", "bfloat16"):
        follow(page, text)
        expect_it_to_fit()
    for section in SECTIONS:
        page.goto(f"{demo}/r/demo/tensor-engine/{section}")
        expect_it_to_fit()


def test_logging_in_triaging_by_keyboard_and_the_admin(page, demo):
    follow(page, "demo/tensor-engine", "started to fail", "Log in")
    page.get_by_label("Username").fill("admin")
    page.get_by_label("Password").fill(PASSWORD)
    page.keyboard.press("Enter")
    page.get_by_label("Why").fill("A fix is in review.")
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    expect(page.locator("aside")).to_contain_text(re.compile("Acknowledged by admin.*A fix is in review", re.S))
    page.goto(f"{demo}/admin/ingest/repository/")
    page.locator("#action-toggle").check()
    expect(page.locator(".action-counter")).to_have_text("5 of 5 selected")
