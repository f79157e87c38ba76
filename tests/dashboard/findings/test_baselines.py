"""What a pull request is compared with."""

import pytest

from dashboard.findings.scheduling import reanalyse
from dashboard.models import Finding, Pin, PullComparison
from dashboard.signals import pulls_judged
from ingest.models import PullRequest
from ingest.schema.records import as_job_record
from ingest.store import Origin, store_commits, store_job
from ingest.work import settle
from tests.support.builders import REPO, TESTS, job, load, pull_job, sha, slowed

pytestmark = pytest.mark.django_db
SLOW = slowed(2, 3)


def main(count=20, slow_from=99, **more):
    return [
        job(index, SLOW if index >= slow_from else TESTS, parents=[sha(index - 1)], **more) for index in range(count)
    ]


def outcome(number):
    found = PullComparison.objects.get(pull=number)
    return found.verdict, found.base_run and found.base_run.sha, found.exact_base


def late(index):
    return job(index)["started"]


def test_later_commits_are_no_part_of_the_baseline():
    load([*main(30, slow_from=15), pull_job(1, 12, started=late(40)), pull_job(2, 12, SLOW, started=late(40))])
    assert outcome(1) == ("neutral", sha(12), True)
    assert outcome(2) == ("regression", sha(12), True)


def test_an_unmeasured_base_gives_way_to_its_nearest_ancestor_until_it_is_measured():
    jobs = main(30, slow_from=15)
    repository = load([*jobs[:13], *jobs[15:], pull_job(1, 14, started=late(40))])
    store_commits(repository, [(sha(14), [sha(13)], ""), (sha(13), [sha(12)], "")])
    settle(repository)
    assert outcome(1) == ("neutral", sha(12), False)
    load(jobs[14:15])
    assert outcome(1) == ("neutral", sha(14), True)


def test_a_base_older_than_all_history_gives_no_verdict():
    load([*main(30)[10:], pull_job(1, 9, SLOW, started=late(40))])
    assert outcome(1) == ("inconclusive", None, False)


def test_without_a_base_the_runs_before_it_serve():
    load([*main(30, slow_from=15), pull_job(1, 12, base_sha=None)])
    assert outcome(1) == ("neutral", sha(12), False)


def test_a_pull_request_that_arrives_first_is_judged_once_its_base_does():
    load([pull_job(1, 19, SLOW)])
    assert outcome(1) == ("inconclusive", None, False)
    load(main())
    assert outcome(1) == ("regression", sha(19), True)


def test_a_stacked_pull_request_is_not_blamed_for_its_parent():
    child = pull_job(2, 19, SLOW, push=5, base_sha=sha("pull 1 0"), base_branch="topic-1")
    load([*main(), child])
    load([pull_job(1, 19, SLOW)])
    assert outcome(1)[0] == "regression"
    assert outcome(2) == ("neutral", sha("pull 1 0"), True)
    assert PullComparison.objects.get(pull=2).parent_pull == 1


def test_pull_requests_that_name_each_other_as_base_are_judged():
    load([*main(), pull_job(1, 19, base_sha=sha("pull 2 0")), pull_job(2, 19, base_sha=sha("pull 1 0"))])
    assert [outcome(1)[0], outcome(2)[0]] == ["neutral", "neutral"]


def test_the_latest_push_counts_even_if_an_older_one_is_run_again(command):
    load([*main(), pull_job(1, 19, SLOW)])
    assert [f["pull"] for f in command("findings", REPO, "--json")] == [1]
    load([pull_job(1, 19, push=1), pull_job(1, 19, SLOW, attempt=2, started=late(50))])
    assert (outcome(1)[0], command("findings", REPO, "--json")) == ("neutral", [])


def test_a_new_run_is_judged_in_the_midst_of_a_backfill(monkeypatch):
    monkeypatch.setattr("dashboard.findings.verdicts.PULLS_AT_ONCE", 1)
    repository, judged = load(main()), []

    def note(pulls, **_):
        judged.extend(pulls)
        if len(judged) == 1:
            store_job(repository, as_job_record(pull_job(99, 19)), Origin.DIRECT)

    pulls_judged.connect(note)
    load(pull_job(number, 10 + number) for number in (1, 2, 3))
    pulls_judged.disconnect(note)
    assert judged[:4] == [3, 99, 2, 1]


def test_closing_a_pull_request_closes_its_findings():
    repository = load([*main(), pull_job(1, 19, SLOW)])
    PullRequest.objects.create(repository=repository, number=1, open=False)
    assert Finding.objects.get().state == "closed"


def test_a_job_that_only_runs_on_pull_requests_takes_its_counterpart():
    repository = load([*main(), pull_job(1, 19, SLOW, name="presubmit")])
    assert outcome(1)[0] == "inconclusive"
    repository.streams.filter(name="presubmit").update(counterpart=repository.streams.get(name="test"))
    reanalyse(repository)
    settle(repository)
    assert outcome(1) == ("regression", sha(19), True)


def test_a_changed_matrix_value_keeps_the_baseline_and_an_added_one_has_none():
    load([pull_job(1, 19, slowed(1.6), name="test (3.13)")])
    load(main(name="test (3.11)"))
    assert [(f.type, f.cause) for f in Finding.objects.all()] == [("regression", "environment")]
    load([pull_job(1, 19, name="test (3.11)")])
    verdicts = dict(PullComparison.objects.values_list("stream__name", "verdict"))
    assert verdicts == {"test (3.11)": "neutral", "test (3.13)": "inconclusive"}


def test_creep_since_a_pin_is_a_drift_until_the_pin_is_lifted(command):
    repository = load([job(index, slowed(1 + 0.004 * index, 3, 4)) for index in range(90)])
    pin = Pin.objects.create(repository=repository, run=repository.runs.get(sha=sha(10)))
    reanalyse(repository)
    settle(repository)
    [drift] = command("findings", REPO, "--json")
    assert (drift["type"], drift["sha"], sorted(drift["names"])) == ("drift", sha(11), list(TESTS)[3:5])
    pin.delete()
    reanalyse(repository)
    settle(repository)
    assert command("findings", REPO, "--json") == []
