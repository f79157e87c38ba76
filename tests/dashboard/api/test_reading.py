from datetime import timedelta

import pytest
from django.contrib.auth.models import Group
from django.test import Client
from django.utils import timezone

from dashboard.api.urls import api
from dashboard.models import Pin
from ingest.models import Repository, Token
from ingest.work import settle
from tests.dashboard.api.calls import BASE, holder_of, upload
from tests.support.builders import REPO, TESTS, job, load, pull_job, sha, slowed

RUNS = 24


@pytest.fixture
def history(db):
    """The first test triples halfway through, and pull request 5 slows the second."""
    jobs = [job(index, TESTS if index < 12 else slowed(3, 0)) for index in range(RUNS)]
    return load([*jobs, pull_job(5, 10, slowed(3, 1))], private=True)


def every_route(ci):
    """An address that works for each GET route below a repository."""
    stream = ci.get(f"{BASE}/streams").json()[0]["id"]
    values = {
        "owner": "acme",
        "repo": "app",
        "number": 5,
        "stream_id": stream,
        "item_id": ci.get(f"{BASE}/streams/{stream}/series").json()[0]["item_id"],
        "upload_id": upload(ci).json()["id"],
        **{f"{name}_id": ci.get(f"{BASE}/{name}s").json()[0]["id"] for name in ("run", "job", "finding")},
    }
    return [path.format(**values) for path in api.get_openapi_schema()["paths"] if "{repo}" in path]


def test_no_route_tells_a_private_repository_from_a_missing_one(history, ci, client, django_user_model):
    outsider, other = Client(), holder_of(Repository.objects.ensure("acme/other"))
    outsider.force_login(django_user_model.objects.create(username="outsider", is_staff=True))
    for path in every_route(ci):
        assert ci.get(path).status_code == 200, path
        for caller in (client, outsider, other):
            hidden, missing = caller.get(path), caller.get(path.replace(REPO, "acme/missing"))
            assert hidden.status_code in (401, 403, 404), path
            assert (hidden.status_code, hidden.json()) == (missing.status_code, missing.json())
    listed = [[row["name"] for row in caller.get("/api/v1/repos").json()] for caller in (client, outsider, other, ci)]
    assert listed == [[], [], ["acme/other"], [REPO]]


def test_an_id_opens_nothing_through_another_repository(history, ci):
    other = holder_of(Repository.objects.ensure("acme/other"))
    for path in every_route(ci):
        if any(part.isdecimal() for part in path.split("/")):
            assert other.get(path.replace(REPO, "acme/other")).status_code == 404, path


def test_a_public_repository_needs_no_token_and_a_private_one_takes_a_login(repository, client, django_user_model):
    member, group = Client(), Group.objects.create(name="team")
    member.force_login(group.user_set.create(username="member"))
    repository.groups.add(group)
    assert member.get(BASE).json()["private"] is True
    assert client.get(BASE)["WWW-Authenticate"] == "Bearer"
    Repository.objects.update(private=False)
    assert client.get(BASE.replace("acme", "ACME")).json()["page_url"] == f"http://testserver/r/{REPO}/"
    assert client.get(BASE, headers={"Authorization": "Bearer guess"}).status_code == 401


def test_the_commands_token_is_stored_hashed_and_can_be_revoked(command, client):
    secret = command("token", REPO).removesuffix("\n")
    headers = {"Authorization": f"Bearer {secret}"}
    assert client.get(BASE, headers=headers).status_code == 200
    assert secret[9:] not in str(Token.objects.values().get())
    assert Token.objects.get().last_used_at
    Token.objects.all().revoke()
    assert client.get(BASE, headers=headers).status_code == 401


def test_findings_are_the_commands(history, ci, command):
    load([job(50 + index, TESTS if index < 10 else slowed(3, 2), branch="release") for index in range(16)])
    on_release = command("findings", REPO, "--branch", "release", "--json")
    assert ci.get(f"{BASE}/findings?branch=release").json() == on_release != []
    printed = command("findings", REPO, "--json")
    assert {finding["pull"] for finding in printed} == {None, 5}
    assert ci.get(f"{BASE}/findings").json() == printed
    assert ci.get(f"{BASE}/findings?per_page=1&page=2").json() == printed[1:2]
    assert ci.get(f"{BASE}/findings?pull=5&state=open").json() == [row for row in printed if row["pull"]]
    assert ci.get(f"{BASE}/findings?state=dismissed").json() == []
    detail = ci.get(f"{BASE}/findings/{printed[0]['id']}").json()
    assert [item["name"] for item in detail["items"]] == printed[0]["names"]


def test_a_report_is_the_commands_and_says_when_it_may_change(history, ci, command):
    printed = command("report", REPO, "--pull", 5, "--json")
    assert printed["verdict"] == "regression"
    assert ci.get(f"{BASE}/pulls/5/report").json() == printed | {"pending": False}
    assert ci.get(f"{BASE}/pulls/5/report.md").text.strip() == command("report", REPO, "--pull", 5).strip()
    assert ci.get(f"{BASE}/pulls/6/report").status_code == 404
    upload(ci, pull=6)
    assert ci.get(f"{BASE}/pulls/6/report").json()["pending"] is True
    settle(history)
    assert ci.get(f"{BASE}/pulls/6/report").json()["pending"] is False


def test_following_the_links_gives_each_row_once(history, ci):
    address, numbers = f"{BASE}/runs?branch=main&per_page=10", []
    while address:
        page = ci.get(address)
        assert page["X-Total-Count"] == str(RUNS)
        numbers += [run["run"] for run in page.json()]
        address = page.get("Link", "").partition(">")[0].removeprefix("<")
    assert numbers == list(range(RUNS, 0, -1))
    assert ci.get(f"{BASE}/runs?page=1000000000&per_page=1000").json() == []
    assert '"per_page"' in ci.get(f"{BASE}/runs?per_page=1001").json()["detail"]


def test_jobs_and_their_measurements(history, ci):
    [found] = ci.get(f"{BASE}/jobs?sha={sha(3)[:7].upper()}&name=test").json()
    assert (found["run"]["run"], found["seconds"], found["queued_seconds"]) == (4, job(3)["seconds"], None)
    assert ci.get(f"{BASE}/jobs?run_id={found['run']['id']}").json() == [found]
    address = f"{BASE}/jobs/{found['id']}/measurements"
    slowest_first = sorted(job(3)["measurements"], key=lambda row: -row["seconds"])
    assert ci.get(address).json() == slowest_first
    assert ci.get(f"{address}?per_page=5&page=3").json() == slowest_first[10:]
    assert ci.get(f"{address}?kind=unit").json() == []


def test_a_series_gives_an_items_points_in_order(history, ci):
    [stream] = ci.get(f"{BASE}/streams").json()
    address, name = f"{BASE}/streams/{stream['id']}/series", next(iter(TESTS))
    assert ci.get(address)["X-Total-Count"] == str(len(TESTS))
    [series] = ci.get(f"{address}?search=TEST_00").json()
    assert series["name"] == name
    points = ci.get(f"{address}/{series['item_id']}").json()
    assert [point["sha"] for point in points] == [sha(index) for index in reversed(range(RUNS))]
    assert points[-1]["seconds"] == job(0)["measurements"][0]["seconds"]
    assert (points[0]["outcome"], points[0]["compile_seconds"]) == ("passed", None)
    assert ci.get(f"{address}/{series['item_id']}?per_page=5&page=2").json() == points[5:10]
    assert ci.get(f"{address}/999999").status_code == 404


def test_pins_say_which_are_in_force(history, ci):
    run = history.runs.get(number=3)
    Pin.objects.create(repository=history, run=run, expires_at=timezone.now() - timedelta(days=1))
    Pin.objects.create(repository=history, run=run, note="release")
    assert [pin["active"] for pin in ci.get(f"{BASE}/pins").json()] == [True, False]
    assert [(pin["sha"], pin["note"]) for pin in ci.get(f"{BASE}/pins?active=true").json()] == [(sha(2), "release")]


def test_lists_take_a_fixed_number_of_queries(history, ci, django_assert_max_num_queries):
    ci.get(BASE)
    for name in ("runs", "jobs", "findings", "streams", "pins", "uploads"):
        with django_assert_max_num_queries(5):
            assert ci.get(f"{BASE}/{name}").status_code == 200


def test_a_wrong_route_answers_in_json(client, db):
    answer = client.post(f"{BASE}/jobs/")
    assert answer.status_code == 404
    assert "openapi.json" in answer.json()["detail"]
