"""Walks every route of a public repository, looking for its triage notes, money and failure messages."""

import pytest
from django.test import Client

from dashboard.findings.triage import decide
from dashboard.models import RunnerPrice
from dashboard.views.offline import pull_page_file
from ingest.models import Token
from tests.dashboard.savings.histories import compiling
from tests.dashboard.views.test_privacy import answer, routes
from tests.support.builders import REPO, job, load, pull_job

MESSAGE, NOTE, DISMISSAL, CURRENCY = SECRETS = ("hunter2", "whispered", "overheard", "DOUBLOON")


def failing(record, position):
    record["measurements"][position] |= {"outcome": "failed", "message": f"cannot connect with {MESSAGE}"}
    return record


@pytest.fixture
def repository(admin_user):
    jobs = [job(index) if index < 8 else failing(job(index), 0) for index in range(12)]
    builds = [compiling(index) | {"job": name} for index in range(5) for name in ("gcc", "clang")]
    repository = load([*jobs, failing(pull_job(1, 5), 1), *builds])
    decide(repository, repository.findings.values_list("pk", flat=True), "acknowledged", "someone", NOTE)
    repository.savings.first().dismiss(admin_user, DISMISSAL)
    RunnerPrice.objects.create(repository=repository, label="*", price=1, currency=CURRENCY)
    return repository


def secrets_seen(client, repository):
    """By address."""
    seen = {}
    for finding in repository.findings.filter(type="failure"):
        run = finding.first_run
        values = {"owner": "acme", "run_id": run.pk, "job_id": run.jobs.get().pk, "stream_id": finding.stream_id}
        values |= {"item_id": finding.items[0]["item"], "finding_id": finding.pk, "upload_id": 1}
        values |= {"number": 1, "saving_id": 1, "table": "deltas"}
        query = {"before": f"run-{repository.runs.get(number=6).pk}", "after": f"run-{run.pk}"}
        for route in (route for route, _ in routes() if route == "/" or "%(repo)s" in route):
            address = route % (values | {"repo": "app" if "%(owner)s" in route else REPO})
            text = answer(client, "get", address, query if "/compare/" in route else None)[1]
            seen.setdefault(address, set()).update(word for word in SECRETS if word in text)
    return {address: words for address, words in seen.items() if words}


@pytest.mark.exhaustive
def test_a_stranger_sees_none_and_someone_who_is_logged_in_sees_all(repository, admin_client):
    assert set().union(*secrets_seen(admin_client, repository).values()) == set(SECRETS)
    assert secrets_seen(Client(), repository) == {}


def test_only_the_repositorys_own_token_shows_them(repository):
    other = load([job(0, repo="acme/other")])
    for owner, sees in ((repository, True), (other, False)):
        holder = Client(headers={"Authorization": f"Bearer {Token(repository=owner).issue()}"})
        assert (CURRENCY in holder.get(f"/api/v1/repos/{REPO}/savings").text) == sees


def test_a_stranger_cannot_guess_them_by_searching(repository, visitor, admin_client):
    assert "started to fail" in admin_client.get(f"/r/{REPO}/findings/?q={NOTE}").text
    assert not any("started to fail" in visitor.page("findings/", q=word).text for word in (MESSAGE, NOTE))


def test_the_page_in_a_file_has_none_and_commands_keep_all(repository, visitor, command):
    assert MESSAGE not in pull_page_file(repository, 1)
    visitor.get("findings.csv")
    assert MESSAGE in command("report", REPO, "--pull", 1)
