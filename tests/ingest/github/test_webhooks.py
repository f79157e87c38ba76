import hmac
from urllib.parse import urlencode

import pytest
from django.test import Client

from ingest.models import Installation, Job, PullRequest, Repository, SeenRun, Work
from ingest.work import finish
from tests.dashboard.admin.test_admin import address, submit
from tests.ingest.github.helpers import report
from tests.support.builders import REPO, sha
from tests.support.github.writing import written

SECRET = "a shared secret"


@pytest.fixture(autouse=True)
def _tracked(repo, sync, settings):
    settings.GITHUB_WEBHOOK_SECRET = SECRET
    repo.add_commit(sha("base"))
    sync()


def post(headers, body):
    client = Client(enforce_csrf_checks=True)
    return client.generic("POST", "/webhooks/github/", body, headers["Content-Type"], headers=headers).status_code


def signed(headers, body):
    return headers | {"X-Hub-Signature-256": "sha256=" + hmac.new(SECRET.encode(), body, "sha256").hexdigest()}, body


def work():
    finish(Work.objects.all())


def test_a_delivery_is_answered_before_github_is_asked_anything(github, repo):
    run = repo.add_pull(1, sha(1), fork=True).add_run()
    run.add_job().upload("junit", report())
    github.requests.clear()
    assert post(*run.delivery(SECRET, github)) == 202
    assert github.requests == []
    work()
    assert Job.objects.values_list("run__pull", "counts").get() == (1, {"test": 1, "step": 1})


def test_only_the_right_signature_is_accepted(github, repo, settings):
    headers, body = repo.add_run(sha(1)).delivery(SECRET, github)
    assert post(headers, body + b" ") == 403
    assert post(headers | {"X-Hub-Signature-256": "sha256=é"}, body) == 403
    assert post(headers | {"X-Hub-Signature-256": ""}, b"not even JSON") == 401
    settings.GITHUB_WEBHOOK_SECRET = ""
    assert post(*repo.runs[0].delivery("", github)) == 403
    assert not SeenRun.objects.exists()


def test_repeated_late_and_out_of_order_deliveries_change_nothing(github, repo):
    run = repo.add_run(sha(1), finished=False)
    run.add_job()
    deliveries = [run.delivery(SECRET, github)]
    run.finished = True
    deliveries.append(run.delivery(SECRET, github))
    run.rerun()
    run.add_job()
    assert post(*run.delivery(SECRET, github)) == 202
    work()
    assert [post(*delivery) for delivery in deliveries * 2] == [202] * 4
    assert not Work.objects.exists()
    assert sorted(Job.objects.values_list("run__attempt", flat=True)) == [1, 2]


def test_forms_and_bodies_past_djangos_own_limit_are_read(github, repo):
    headers, body = repo.add_run(sha(1)).delivery(SECRET, github)
    form = headers | {"Content-Type": "application/x-www-form-urlencoded"}
    assert post(*signed(form, urlencode({"payload": body}).encode())) == 202
    assert post(*signed(headers, body + b" " * 5_000_000)) == 202
    assert post(*signed(headers, body + b" " * 27_000_000)) == 413


@pytest.mark.parametrize("body", [b"", b"[]", b"\xff", b'{"repository": 1}', b"payload=", b"[" * 100_000])
def test_a_signed_but_malformed_payload_is_refused(github, body):
    assert post(*signed(github.delivery("workflow_run", {}, SECRET)[0], body)) == 400


def test_pings_and_other_repositories_are_ignored(github):
    assert post(*github.delivery("ping", {"zen": "Hello"}, SECRET)) == 200
    assert post(*github.add_repo("acme/other").add_run(sha(1)).delivery(SECRET, github)) == 200
    assert (Repository.objects.count(), Work.objects.count()) == (1, 0)


def test_a_stale_delivery_neither_reveals_nor_renames(github, repo):
    stale = github.delivery("repository", {"action": "publicized", "repository": repo.to_json()}, SECRET)
    repo.name, repo.private = "acme/renamed", True
    post(*github.delivery("repository", {"action": "privatized", "repository": repo.to_json()}, SECRET))
    assert Repository.objects.get().private
    post(*stale)
    assert Repository.objects.get().private
    work()
    assert Repository.objects.values_list("name", "private").get() == ("acme/renamed", True)


def test_a_stale_delivery_hides_a_public_repository_only_until_github_is_asked(github, repo):
    post(
        *github.delivery(
            "repository", {"action": "privatized", "repository": repo.to_json() | {"private": True}}, SECRET
        )
    )
    work()
    assert not Repository.objects.get().private


def test_a_closed_pull_request_is_not_reopened_by_an_older_delivery(github, repo):
    def delivery():
        return github.delivery("pull_request", {"pull_request": pull.to_json(), "repository": repo.to_json()}, SECRET)

    pull = repo.add_pull(1, sha(1))
    opened = delivery()
    pull.close()
    assert (post(*delivery()), post(*opened)) == (202, 202)
    assert not PullRequest.objects.get().open


def test_repositories_given_to_the_app_are_tracked_unless_an_admin_stopped_that(github_app, repo):
    Repository.objects.update(tracked=False)
    added = github_app.add_repo("acme/added")
    added.add_run(sha(1)).add_job()
    payload = {"action": "added", "installation": {"id": 55}, "repositories_added": [added.to_json(), repo.to_json()]}
    assert post(*github_app.delivery("installation_repositories", payload, SECRET)) == 202
    work()
    assert dict(Repository.objects.values_list("name", "tracked")) == {"acme/added": True, REPO: False}
    assert Job.objects.count() == 1
    github_app.installation_id = None
    post(*github_app.delivery("installation", {"action": "deleted", "installation": {"id": 55}}, SECRET))
    work()
    assert "not installed on acme/added" in Work.objects.get(failed=True).error


def test_another_account_is_tracked_only_while_an_admin_allows_it(github_app, repo, admin_client):
    github_app.installed_by = {"id": 8, "login": "acme"}  # It has taken the name that the App's owner once had.
    foreign = github_app.add_repo("acme/foreign")
    payload = {"action": "created", "installation": {"id": 55}, "repositories": [foreign.to_json()]}
    assert post(*github_app.delivery("installation", payload, SECRET)) == 202
    work()
    assert not Repository.objects.filter(name=foreign.name).exists()
    for allowed in (True, False):
        submit(admin_client, address(Installation, "change", 55), allowed=allowed)
        work()
        assert Repository.objects.get(name=foreign.name).tracked == allowed


def test_a_merge_queues_commit_passes_before_any_of_its_runs_has_ended(github, repo, sync):
    sync("--comment")
    repo.add_commit(sha("queued"), f"gh-readonly-queue/main/pr-1-{sha('base')}")
    payload = {"action": "checks_requested", "repository": repo.to_json()}
    assert post(*github.delivery("merge_group", payload, SECRET)) == 202
    work()
    assert [(status["sha"], status["state"]) for status in written(repo).statuses] == [(sha("queued"), "success")]
