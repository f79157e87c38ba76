"""Signing in with GitHub, in real Chromium, and each refusal."""

import re
import time

import pytest
from django.contrib.auth.models import Group, User
from playwright.sync_api import expect

from compilewatch.web import github_access
from dashboard.models import Finding, Pin
from ingest.models import Repository
from tests.support.builders import REPO, job, load, slowed
from tests.support.github.people import Person
from tests.system.browser.test_lost_work import HOME, PASSWORD, log_in, press


@pytest.fixture
def repo(github_app, live_server, settings, command):
    """Private, synced, and with a finding."""
    settings.GITHUB_APP_CLIENT_ID, settings.GITHUB_APP_CLIENT_SECRET = github_app.client_id, github_app.client_secret
    github_app.callback_urls = [f"{live_server.url}/accounts/github/callback/"]
    repo = github_app.add_repo(REPO, private=True)
    command("sync", REPO, "--days", 1)
    load((job(index, slowed(2 if index >= 8 else 1, 3)) for index in range(14)), private=True)
    return repo


@pytest.fixture
def person(github, repo):
    github.people.append(person := Person(501, "maintainer", {repo.id: "read"}))
    github.visitor = person
    return person


@pytest.fixture
def sign_in(page, go):
    def follow_a_link(button="Authorize"):
        page.context.clear_cookies()
        go(f"{HOME}findings/")
        page.get_by_role("link", name="Sign in with GitHub").click()
        if button:
            press(page, button)

    return follow_a_link


@pytest.fixture
def later(monkeypatch):
    """Moves the clock on by the 15 minutes within which access must end."""
    return lambda: monkeypatch.setattr(github_access, "time", type("Clock", (), {"time": lambda: time.time() + 900}))


def expect_refusal(page, reason):
    expect(page.get_by_role("status")).to_contain_text(reason)
    expect(page.get_by_role("heading", name="Log in")).to_be_visible()


def status_of(page, live_server, path):
    return page.request.get(live_server.url + path).status


def test_a_reader_comes_back_to_the_link_and_can_only_read(page, sign_in, person, live_server):
    sign_in()
    expect(page.locator(".findings > li")).to_have_count(1)
    expect(page.get_by_role("button", name="Accept")).to_have_count(0)
    assert status_of(page, live_server, f"/api/v1/repos/{REPO}/findings") == 200
    assert status_of(page, live_server, "/admin/writers/dashboard/pin/") == 404


def test_a_writer_triages_and_pins_only_where_they_may_write(page, go, sign_in, person, repo, github, command):
    other = github.add_repo("acme/other", private=True)
    command("sync", other.name, "--days", 1)
    foreign = load([job(0, repo=other.name)], private=True).runs.get()
    person.access = {repo.id: "write", other.id: "read"}
    sign_in()
    page.get_by_role("checkbox").check()
    press(page, "Accept")
    assert Finding.objects.get().decision.by == "maintainer@github"
    go(f"{HOME}runs/{Finding.objects.get().previous_run_id}/")
    page.get_by_role("link", name="Pin").click()
    press(page, "Pin")
    go(f"/admin/writers/dashboard/pin/{Pin.objects.get(set_by='maintainer@github').pk}/change/")
    press(page, "Lift this pin")
    assert not Pin.objects.active().exists()
    go(f"/admin/writers/dashboard/pin/add/?run={foreign.pk}&repository={other.name}")
    expect(page.locator("#content")).not_to_contain_text(other.name)
    expect(page.get_by_role("button", name="Pin", exact=True)).to_have_count(0)
    token = next(cookie["value"] for cookie in page.context.cookies() if cookie["name"] == "csrftoken")
    triage = page.url.partition("/admin/")[0] + f"/r/{other.name}/findings/triage/"
    assert page.request.post(triage, form={"csrfmiddlewaretoken": token}).status == 403
    go("/admin/")
    expect(page.locator(".errornote")).to_contain_text("not authorized")


def test_an_outsider_is_refused_and_gets_no_account(page, sign_in, person, github):
    person.access = {github.add_repo("acme/untracked").id: "write"}
    sign_in()
    expect_refusal(page, "does not give your account access")
    assert not User.objects.exists()


def test_a_wrong_state_a_wrong_code_and_cancelling_sign_no_one_in(page, sign_in, person):
    for part, reason in (("state", "not started in this browser"), ("code", "did not sign you in")):
        sign_in(button=None)
        back = page.get_by_role("button", name="Authorize").get_attribute("href")
        page.goto(re.sub(f"{part}=\\w+", f"{part}=forged", back))
        expect_refusal(page, reason)
    sign_in("Cancel")
    expect_refusal(page, "cancelled")
    assert not User.objects.exists()


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        (lambda person, github: person.tokens.clear(), "was revoked"),
        (lambda person, github: person.access.clear(), "does not give your account access"),
        (lambda person, github: github.fail("/user/", times=99), "could not be asked"),
    ],
)
def test_access_ends_within_15_minutes(page, sign_in, person, github, later, change, reason):
    sign_in()
    change(person, github)
    later()
    page.reload()
    expect_refusal(page, reason)


def test_a_writer_who_becomes_a_reader_stays_signed_in(page, sign_in, person, repo, later):
    person.access[repo.id] = "write"
    sign_in()
    person.access[repo.id] = "read"
    later()
    page.reload()
    expect(page.locator(".findings > li")).to_have_count(1)
    expect(page.get_by_role("button", name="Accept")).to_have_count(0)


def test_no_one_signs_in_while_github_cannot_be_asked_or_an_admin_has_turned_them_off(page, sign_in, person, github):
    github.fail("/user/installations", times=99)
    sign_in()
    expect_refusal(page, "could not be asked")
    github.clear_faults()
    sign_in()
    User.objects.update(is_active=False)
    sign_in()
    expect_refusal(page, "turned off")


def test_an_account_follows_its_id_and_never_a_name(page, go, sign_in, person, github, repo):
    local = User.objects.create_superuser("maintainer", "shared@example.com", PASSWORD)
    sign_in()
    own = User.objects.get(username="maintainer@github")
    own.groups.add(Group.objects.create(name="team"))
    person.login = "renamed"
    github.people.append(namesake := Person(502, "maintainer", {repo.id: "read"}))
    for github.visitor in (namesake, person):
        sign_in()
        expect(page.get_by_role("link", name="Admin")).to_have_count(0)
    users = User.objects.order_by("pk").values_list("username", "groups__name", "socialaccount__uid")
    assert list(users) == [
        (local.username, None, None),
        ("renamed@github", "team", "501"),
        ("maintainer@github.502", None, "502"),
    ]
    press(page, "Log out")
    go("/accounts/login/")
    log_in(page)
    go("/accounts/github/?process=connect")
    expect(page.get_by_role("link", name="Admin")).to_be_visible()
    assert not local.socialaccount_set.exists()


def test_a_repository_that_an_admin_restricts_is_gone_at_once(page, sign_in, person, live_server):
    sign_in()
    Repository.objects.get().choose_privacy(private=True)
    assert status_of(page, live_server, HOME) == 404


def test_the_servers_bare_address_leads_to_a_persons_repositories(page, go, person):
    go("/")
    page.get_by_role("link", name="Sign in with GitHub").click()
    press(page, "Authorize")
    expect(page.get_by_role("link", name=REPO)).to_be_visible()
