"""Creating the App with one button, in real Chromium, and what is refused on the way."""

import json
import re

import pytest
from django.contrib.auth.models import User
from playwright.sync_api import expect

from ingest.github.api import credentials
from ingest.models import GitHubApp, Repository, Work
from ingest.work import finish
from tests.support.builders import REPO, sha
from tests.support.github.writing import written
from tests.system.browser.test_lost_work import PASSWORD, log_in, press


@pytest.fixture
def empty(github, settings):
    """A server with no credentials."""
    settings.GITHUB_TOKEN = ""
    credentials.read_again()
    yield github
    credentials.read_again()


@pytest.fixture
def admin(page, go):
    User.objects.create_superuser("maintainer", password=PASSWORD)
    go("/accounts/login/")
    log_in(page)


def create(page, go, organisation=""):
    go("/")
    page.get_by_role("link", name="Create the GitHub App").click()
    page.get_by_label("Organisation").fill(organisation)
    press(page, "Create the App on GitHub")


@pytest.mark.parametrize("organisation", ["", "acme"])
def test_a_superuser_goes_from_an_empty_server_to_a_first_comment(page, go, admin, empty, organisation):
    repo = empty.add_repo(REPO, private=True)
    repo.add_run(sha(1)).add_job()
    repo.add_pull(1, sha(2)).add_run().add_job()
    create(page, go, organisation)
    press(page, "Create GitHub App")
    assert empty.app_owner["login"] == (organisation or empty.login)
    press(page, "Install")
    finish(Work.objects.all())
    press(page, "Turn on")
    finish(Work.objects.all())
    [comment] = written(repo).on(1)
    assert comment.author == empty.bot_login
    assert Repository.objects.values_list("private", "github_readers").get() == (True, True)


@pytest.mark.parametrize(
    ("fault", "reason"),
    [("state", "not made from this page"), ("late", "no longer hands over"), ("down", "did not answer")],
)
def test_an_app_is_not_taken(page, go, admin, empty, fault, reason):
    create(page, go)
    back = page.get_by_role("button").get_attribute("href")
    [code] = empty.codes
    if fault == "late":
        empty.codes.clear()
    if fault == "down":
        empty.fail("conversions")
    page.goto(re.sub("state=.*", "state=forged", back) if fault == "state" else back)
    expect(page.get_by_role("status")).to_contain_text(reason)
    assert code not in page.content()
    assert not GitHubApp.objects.exists()


def created(client, github):
    """The same flow without a browser."""
    shown = client.get("/github/").context
    github.codes["code"] = json.loads(shown["manifest"]), "acme"
    return client.get("/github/created/", {"code": "code", "state": shown["state"]})


def test_its_webhook_works_and_no_page_or_table_holds_its_secrets(admin_client, empty, settings, command):
    settings.PUBLIC_URL = "https://compilewatch.example.com"
    created(admin_client, empty)
    assert empty.manifest["hook_attributes"] == {"url": "https://compilewatch.example.com/webhooks/github/"}
    assert {"workflow_run", "pull_request"} <= set(empty.manifest["default_events"])
    for secret, status in ((empty.webhook_secret, 200), ("", 403)):
        headers, body = empty.delivery("ping", {}, secret)
        answer = admin_client.post("/webhooks/github/", body, headers.pop("Content-Type"), headers=headers)
        assert answer.status_code == status
    pages = "/github/", "/status/", f"/admin/ingest/githubapp/{GitHubApp.objects.get().pk}/change/"
    everything = command("dumpdata") + "".join(admin_client.get(path).text for path in pages)
    assert not any(secret in everything for secret in (empty.client_secret, empty.webhook_secret, "PRIVATE KEY"))


def test_the_environment_wins_and_another_secret_key_asks_for_a_new_app(admin_client, empty, settings):
    created(admin_client, empty)
    settings.GITHUB_TOKEN = "a token"
    assert not credentials.is_app()
    settings.GITHUB_APP_ID = "99"
    assert credentials.app_keys().id == "99"
    settings.GITHUB_TOKEN = settings.GITHUB_APP_ID = ""
    settings.SECRET_KEY = "another"
    credentials.read_again()
    admin_client.force_login(User.objects.get())
    assert "another COMPILEWATCH_SECRET_KEY" in admin_client.get("/github/").text
    created(admin_client, empty)
    assert credentials.app_keys().id == empty.app_id


def test_only_a_superuser_may_and_a_working_app_is_not_replaced(admin_client, client, empty):
    assert client.get("/github/created/").url.startswith("/accounts/login/")
    client.force_login(User.objects.create(username="staff", is_staff=True))
    assert {client.get(f"/github/{step}").status_code for step in ("", "created/", "installed/", "comment/")} == {403}
    created(admin_client, empty)
    first = GitHubApp.objects.get().pk
    assert created(admin_client, empty).url == "/github/"
    assert GitHubApp.objects.get().pk == first
