from datetime import timedelta

import pytest
from django.utils import timezone

from ingest.github.api.client import connect
from ingest.github.api.errors import CredentialsError, MissingPermissionError, NotFoundError
from ingest.models import Quota, Repository
from ingest.work import PassingError, Postponed
from tests.support.builders import REPO, sha


@pytest.fixture
def repository(db, github):
    repo = github.add_repo(REPO)
    repo.add_commit(sha("base"))
    for number in range(1, 6):
        repo.add_pull(number, sha(number))
    return Repository.objects.ensure(REPO)


def test_lists_are_read_to_the_last_page(github, repository):
    github.max_per_page = 2
    with connect(repository) as client:
        assert [pull["number"] for pull in client.items("pulls")] == [5, 4, 3, 2, 1]
    assert {request.headers["x-github-api-version"] for request in github.requests} == {"2022-11-28"}
    assert Quota.objects.get().remaining == 4997


def test_enterprise_server_is_reached_under_its_prefix(github, repository, settings):
    settings.GITHUB_API_URL, github.max_per_page = f"{github.url}/api/v3", 2
    with connect(repository) as client:
        assert len(list(client.items("pulls"))) == 5


def test_a_read_is_retried_and_a_write_is_not(github, repository):
    github.cut("GET")
    github.fail("GET|POST", times=1)
    with connect(repository) as client:
        assert client.get("pulls/1")["number"] == 1
        github.fail("POST")
        with pytest.raises(PassingError):
            client.post("issues/1/comments", {"body": "text"})
    assert [request.method for request in github.requests] == ["GET", "GET", "GET", "POST"]


@pytest.mark.parametrize(("status", "retry_after", "seconds"), [(403, 30, 30), (429, 30, 30), (429, None, 60)])
def test_a_secondary_limit_stops_every_request_until_its_time(github, repository, status, retry_after, seconds):
    github.secondary_limit(status=status, retry_after=retry_after)
    for _ in range(2):
        with pytest.raises(Postponed) as wait, connect(repository) as client:
            client.get("pulls/1")
    assert len(github.requests) == 1
    assert wait.value.until == Quota.objects.get().blocked_until
    assert abs(wait.value.until - timezone.now() - timedelta(seconds=seconds)) < timedelta(seconds=10)


def test_the_last_request_of_the_quota_is_followed_by_none(github, repository):
    github.primary_limit(remaining=1)
    with connect(repository) as client:
        client.get("pulls/1")
        with pytest.raises(Postponed):
            client.get("pulls/2")
    assert len(github.requests) == 1


def test_a_missing_permission_is_named(github, repository):
    del github.permissions["pull_requests"]
    with pytest.raises(MissingPermissionError, match="pull_requests=read"), connect(repository) as client:
        client.get("pulls/1")


@pytest.mark.parametrize("token", ["mistyped-secret", "two\nlines-secret", "curly’-secret"])
def test_a_wrong_token_is_named_but_not_shown(repository, settings, token):
    settings.GITHUB_TOKEN = token
    with pytest.raises(CredentialsError, match="GITHUB_TOKEN") as refusal, connect(repository) as client:
        client.get("")
    assert "secret" not in str(refusal.value)


def test_a_token_knows_its_login(github, repository):
    with connect(repository) as client:
        assert (client.is_app, client.login()) == (False, github.login)


def test_an_app_outlives_a_revoked_token_and_a_new_installation(github_app, repository):
    with connect(repository) as client:
        assert (client.is_app, client.login()) == (True, "compilewatch[bot]")
        client.get("")
    github_app.installation_tokens.clear()
    github_app.installation_id = 56
    with connect(repository) as client:
        assert client.get("")["full_name"] == REPO
    assert Repository.objects.get().sync_state.installation_id == 56


def test_an_app_that_is_not_installed_says_so(github_app, repository):
    github_app.installation_id = None
    with pytest.raises(NotFoundError, match=f"not installed on {REPO}"), connect(repository):
        pass


def test_an_apps_key_may_be_one_line_or_a_path(github_app, repository, settings, tmp_path):
    key = settings.GITHUB_APP_PRIVATE_KEY
    (tmp_path / "app.pem").write_text(key)
    for settings.GITHUB_APP_PRIVATE_KEY in (key.replace("\n", "\\n"), str(tmp_path / "app.pem")):
        github_app.installation_tokens.clear()
        with connect(repository) as client:
            assert client.get("")["full_name"] == REPO
    settings.GITHUB_APP_PRIVATE_KEY = key[:200]
    github_app.installation_tokens.clear()
    with pytest.raises(CredentialsError, match="GITHUB_APP_PRIVATE_KEY"), connect(repository) as client:
        client.get("")
