"""What people type, choose and decide is not lost, in real Chromium."""

import re

import pytest
from django.contrib.auth.models import Group, Permission, User
from django.contrib.sessions.models import Session
from django.contrib.staticfiles.handlers import StaticFilesHandler
from playwright.sync_api import expect

from dashboard.models import Finding, Pin, Preferences
from ingest.github import track
from ingest.models import Repository, Token, Work
from ingest.work import Priority, enqueue, finish
from tests.dashboard.bot.scenes import SLOWER, Scene
from tests.dashboard.savings.histories import compiling
from tests.support.builders import REPO, job, load, pull_job, slowed

PASSWORD = "only for this test"
HOME = f"/r/{REPO}/"


@pytest.fixture(autouse=True)
def _own_static_files(monkeypatch):
    """`live_server` would answer for all of /static/, where plotly.js is a view."""
    monkeypatch.setattr(StaticFilesHandler, "_should_handle", lambda *_: False)


@pytest.fixture
def repository(transactional_db):
    """One commit slows four tests in two jobs."""
    return load(job(i, slowed(2 if i >= 8 else 1, 2, 3, 4, 5), name) for i in range(14) for name in ("gcc", "clang"))


@pytest.fixture
def visit(page, live_server, transactional_db):
    expect.set_options(timeout=30_000)
    return lambda path: page.goto(live_server.url + path)


def log_in(page, name="maintainer", password=PASSWORD):
    page.get_by_label("Username").fill(name)
    page.get_by_label("Password").fill(password)
    with page.expect_navigation():
        page.keyboard.press("Enter")


@pytest.fixture
def admin(page, visit):
    user = User.objects.create_superuser("maintainer", password=PASSWORD)
    visit("/accounts/login/")
    log_in(page)
    return user


def press(page, name):
    with page.expect_navigation():
        page.get_by_role("button", name=name, exact=True).first.click()


def test_back_shows_the_period_of_the_figures(page, visit, repository):
    visit(f"{HOME}findings/")
    with page.expect_navigation():
        page.get_by_label("Period").select_option("7 days")
    page.go_back()
    expect(page.get_by_label("Period")).to_have_value("30")


def test_arrow_keys_browse_a_list_and_enter_applies_it(page, visit, repository):
    visit(f"{HOME}findings/")
    period, loads = page.get_by_label("Period"), []
    page.on("request", lambda request: request.is_navigation_request() and loads.append(request.url))
    period.press("ArrowUp")
    period.press("ArrowUp")
    with page.expect_navigation():
        period.press("Enter")
    assert ["days=7" in url for url in loads] == [True]
    expect(period).to_be_focused()


def test_another_period_keeps_the_search_and_the_order(page, visit, repository):
    visit(f"{HOME}jobs/{repository.streams.first().pk}/")
    rows = page.locator("#items tbody tr")
    page.get_by_role("searchbox").fill("test_1")
    expect(rows).to_have_count(2)
    page.locator("#sort-name").click()
    expect(rows).to_contain_text(["test_10", "test_11"])
    with page.expect_navigation():
        page.get_by_label("Period").select_option("7 days")
    expect(rows).to_contain_text(["test_10", "test_11"])
    expect(page.get_by_role("searchbox")).to_have_value("test_1")


def test_a_failed_search_says_so_until_one_succeeds(browser, live_server, repository):
    with browser.new_context() as context:  # `page` would fail on the console's error
        page = context.new_page()
        page.goto(f"{live_server.url}{HOME}jobs/{repository.streams.first().pk}/")
        context.set_offline(True)
        page.get_by_role("searchbox").fill("test_1")
        expect(page.get_by_role("alert")).to_contain_text("could not be reached")
        context.set_offline(False)
        page.get_by_role("searchbox").fill("test_11")
        expect(page.locator("#items tbody tr")).to_have_count(1)
        expect(page.get_by_role("alert")).to_have_count(0)


def test_one_event_is_one_entry_found_by_any_words_and_triaged_once(page, visit, repository, admin):
    visit("/")
    expect(page.locator("main")).to_contain_text("1 open finding")
    visit(f"{HOME}findings/?q=test_02+ROSE")
    expect(page.locator(".findings > li")).to_have_text([re.compile("Also in.*summed over 2 jobs", re.S)])
    page.get_by_placeholder("Why").fill("Seen.")
    press(page, "Acknowledge")
    expect(page.locator(".notice")).to_contain_text("Tick at least one")
    page.get_by_role("checkbox").check()
    press(page, "Acknowledge")
    page.locator("a.summary").click()
    page.get_by_label("Why").fill("A larger model.")
    press(page, "Accept")
    expect(page.locator("aside")).to_contain_text(re.compile("Acknowledged.*Seen.*Accepted.*A larger model", re.S))
    admin.delete()
    page.reload()
    expect(page.locator("aside")).to_contain_text(re.compile("Acknowledged.*Accepted", re.S))
    expect(page.locator("aside")).not_to_contain_text("A larger model")  # the visitor is now a stranger
    assert [(f.state, f.decision.by) for f in Finding.objects.all()] == [("accepted", "maintainer")] * 2


@pytest.mark.parametrize("private", [False, True])
def test_a_note_sent_after_the_login_ended_comes_back_with_its_page(page, visit, repository, admin, private):
    repository.choose_privacy(private=private)
    visit(Finding.objects.first().get_absolute_url())
    page.get_by_label("Why").fill("Two\nlines.")
    Session.objects.all().delete()
    press(page, "Accept")
    log_in(page)
    expect(page.get_by_label("Why")).to_have_value("Two\nlines.")
    press(page, "Accept")
    assert Finding.objects.first().triage_note == "Two\nlines."


def test_an_accepted_finding_says_why_it_reopened(page, visit, admin):
    load([*map(job, range(10)), pull_job(7, 9, slowed(3, 3))])
    visit(Finding.objects.get().get_absolute_url())
    page.get_by_label("Why").fill("Worth it.")
    press(page, "Accept")
    load([pull_job(7, 9, slowed(6, 3), push=1)])
    page.reload()
    expect(page.locator("aside")).to_contain_text(re.compile("Accepted.*Worth it.*Reopened.*grew to", re.S))


def test_a_dismissed_improvement_is_listed_as_dismissed(page, visit, admin):
    load(job(index, slowed(0.5 if index >= 8 else 1, 3)) for index in range(14))
    visit(f"{HOME}findings/?state=improved")
    page.get_by_role("checkbox").check()
    press(page, "Dismiss")
    expect(page.locator(".findings > li")).to_have_count(0)
    visit(f"{HOME}findings/?state=dismissed")
    expect(page.locator(".findings > li")).to_have_text([re.compile("Faster.*Dismissed", re.S)])


def test_a_saving_is_dismissed_with_a_note_that_outlives_the_login_and_listed_again(page, visit, admin):
    load(map(compiling, range(5)))
    visit(f"{HOME}savings/")
    page.get_by_label("Why it is dismissed").fill("No disk for it")
    Session.objects.all().delete()
    press(page, "Dismiss")
    log_in(page)
    press(page, "Dismiss")
    expect(page.locator(".savings > li")).to_have_text([re.compile("Dismissed by maintainer.*No disk for it")])
    press(page, "List it again")
    expect(page.get_by_role("heading", name="What to speed up first")).to_be_visible()


def test_an_expired_form_leads_back_to_what_was_typed(browser, live_server, repository):
    user = User.objects.create_user("maintainer", password=PASSWORD)
    user.user_permissions.add(Permission.objects.get(codename="triage_finding"))
    with browser.new_context() as context:
        page = context.new_page()
        page.goto(f"{live_server.url}/accounts/login/?next={HOME}findings/")
        log_in(page)
        page.get_by_role("checkbox").check()
        page.get_by_placeholder("Why").fill("Seen.")
        context.clear_cookies(name="csrftoken")
        press(page, "Dismiss")
        page.get_by_role("link", name="Back to what you typed").click()
        expect(page.get_by_placeholder("Why")).to_have_value("Seen.")
        expect(page.get_by_role("checkbox")).to_be_checked()


def test_a_new_pin_names_the_one_it_replaces_and_its_form_outlives_the_login(page, visit, repository, admin):
    old, new = repository.runs.filter(number__in=(3, 4)).order_by("number")
    Pin.objects.create(repository=repository, run=old, note="release 1.0", set_by="a former admin")
    visit(f"/admin/dashboard/pin/add/?run={new.pk}")
    expect(page.locator("#in-force")).to_contain_text("release 1.0")
    page.get_by_label("Note").fill("release 2.0")
    Session.objects.all().delete()
    press(page, "Pin")
    log_in(page)
    expect(page.get_by_label("Note")).to_have_value("release 2.0")
    press(page, "Pin")
    expect(page.locator(".messagelist")).to_contain_text(
        re.compile(f"replaces the pin of {old.sha[:7]}.*a former admin")
    )


def test_a_run_can_be_deleted_once_its_pin_is_lifted(page, visit, repository, admin):
    run = repository.runs.get(number=3)
    pin = Pin.objects.create(repository=repository, run=run)
    visit(f"/admin/ingest/run/{run.pk}/delete/")
    expect(page.get_by_role("button", name="Yes")).to_have_count(0)
    visit(f"/admin/dashboard/pin/{pin.pk}/change/")
    press(page, "Lift this pin")
    visit(f"/admin/ingest/run/{run.pk}/delete/")
    with page.expect_navigation():
        page.get_by_role("button", name="Yes").click()
    assert not repository.runs.filter(number=3).exists()


def test_turning_the_gate_off_releases_a_blocked_pull_request(page, visit, admin, github):
    scene = Scene(github)
    scene.set(bot="always", gating=True)
    scene.push(1, SLOWER)
    scene.publish()
    visit(f"/admin/ingest/repository/{scene.repository.pk}/change/")
    page.get_by_label("Gating").first.uncheck()
    press(page, "Save")
    scene.publish()
    assert [status["state"] for status in scene.written.statuses] == ["failure", "success"]


def test_a_member_changes_their_password(page, visit):
    User.objects.create_user("member", password=PASSWORD)
    visit("/accounts/login/")
    log_in(page, "member")
    page.get_by_role("link", name="Password").click()
    page.get_by_label("Current password").fill(PASSWORD)
    for label in ("New password", "The new one again"):
        page.get_by_label(label).fill("another for this test")
    press(page, "Change it")
    expect(page.locator(".notice")).to_have_text("Your password is changed.")
    assert User.objects.get().check_password("another for this test")


def test_a_reload_makes_no_second_token_and_its_page_revokes_it(page, visit, admin):
    Repository.objects.ensure(REPO)
    visit("/admin/ingest/token/add/")
    page.get_by_label("Repository").first.select_option(label=REPO)
    press(page, "Save")
    expect(page.get_by_label("The token")).to_be_visible()
    page.reload()
    press(page, "Revoke this token")
    assert Token.objects.get().revoked_at


def test_the_status_page_names_work_in_words(page, visit, repository, admin):
    enqueue("publish", f"{repository.pk}/2", repository, Priority.PUBLISH)
    enqueue("analyse", str(repository.streams.get(name="gcc").pk), repository, Priority.ANALYSE)
    Work.objects.update(failed=True, error="It broke.")
    visit("/status/")
    expect(page.locator("#failed strong")).to_have_text(
        ["Judge a job's runs: CI / gcc", "Update a pull request's comment and check: #2"]
    )
    expect(page.get_by_role("link", name="#2")).to_have_attribute("href", f"{HOME}pulls/2/")


@pytest.mark.parametrize("where", ["/", "/r/acme/ap/", "/status/"])
def test_a_mistyped_repository_is_corrected_or_removed_where_its_error_shows(page, visit, admin, github, where):
    github.add_repo(REPO)
    finish(track("acme/ap").work.all())
    visit(where)
    page.get_by_label("The right name").fill("no name")
    press(page, "Correct the name")
    expect(page.get_by_label("The right name")).to_have_value("no name")
    page.get_by_label("The right name").fill(REPO)
    press(page, "Correct the name")
    finish(Repository.objects.get().work.all())
    finish(track("acme/other").work.all())
    visit(where.replace("/ap/", "/other/"))
    press(page, "Remove")
    assert [(each.name, bool(each.github_id)) for each in Repository.objects.all()] == [(REPO, True)]


def test_strangers_see_no_advice_about_the_servers_tokens(page, visit, github, settings):
    settings.GITHUB_TOKEN = ""
    finish((repository := track("acme/ap")).work.all())
    repository.choose_privacy(private=False)
    for path in ("/", "/r/acme/ap/", "/r/acme/ap/setup/"):
        visit(path)
        expect(page.locator("main")).to_contain_text("Sync failed")
        expect(page.locator("main")).not_to_contain_text("GITHUB_TOKEN")


@pytest.mark.parametrize("changed_meanwhile", [False, True])
def test_a_repositorys_form_outlives_the_login_unless_its_row_changed(
    page, visit, repository, admin, changed_meanwhile
):
    repository.groups.add(Group.objects.create(name="team"))
    visit(f"/admin/ingest/repository/{repository.pk}/change/")
    page.get_by_label("Gating").first.check()
    page.locator("#id_groups_remove_all").click()
    Session.objects.all().delete()
    repository.choose_privacy(private=changed_meanwhile)
    press(page, "Save")
    log_in(page)
    press(page, "Save")
    saved = Repository.objects.get().private, repository.groups.exists(), Preferences.of(repository).gating
    assert saved == (changed_meanwhile, changed_meanwhile, not changed_meanwhile)
