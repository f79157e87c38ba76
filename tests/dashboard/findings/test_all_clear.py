"""Slowdowns that a guess once excused, and their harmless twins."""

import pytest

from tests.support.builders import REPO, TESTS, job, load, pull_job, sha, slowed, triage

pytestmark = pytest.mark.django_db

STEPS = {"Set up": 40.0, "Test": 2500.0}


def as_steps(record):
    return record | {"measurements": [row | {"kind": "step"} for row in record["measurements"]]}


def main(seconds=TESTS, runs=12):
    return [job(index, seconds) for index in range(runs)]


def pulls(*each, **more):
    """In this order, on the last of `main`."""
    later = (job(12 + number)["started"] for number in range(len(each)))
    return [
        pull_job(number, 11, seconds, started=at, **more)
        for number, (seconds, at) in enumerate(zip(each, later, strict=True), 1)
    ]


def verdicts(command, *numbers):
    return [command("report", REPO, "--pull", number, "--json")["verdict"] for number in numbers]


def test_pull_requests_that_were_slow_alike_teach_nothing_until_they_are_accepted(command):
    same = [slowed(3, 11)] * 6
    repository = load([*main(), *pulls(*same, TESTS)])
    assert verdicts(command, 6, 7) == ["regression", "neutral"]
    for finding in repository.findings.filter(pull__lte=5):
        triage(finding, "accepted")
    command("reanalyse", REPO)
    assert verdicts(command, 6, 7) == ["neutral", "neutral"]


def test_pull_requests_that_each_sped_up_another_test_do_not_make_an_unchanged_one_slower(command):
    big = dict.fromkeys(TESTS, 300.0) | dict.fromkeys(list(TESTS)[:6], 600.0)
    load([*main(big), *pulls(*(slowed(0.01, at, seconds=big) for at in range(6)), big)])
    assert verdicts(command, 7) == ["neutral"]


@pytest.mark.parametrize(
    ("others", "verdict"),
    [({}, "regression"), ({"fork": True}, "improvement"), ({"conclusion": "cancelled"}, "improvement")],
    ids=["members", "forks", "unfinished"],
)
def test_what_a_job_skips_on_pull_requests_is_learnt_only_from_like_ones(command, others, verdict):
    *earlier, last = pulls(*[STEPS | {"Test": 1000.0}] * 6, STEPS | {"Test": 1600.0})
    load(map(as_steps, [*main(STEPS), *(each | others for each in earlier), last]))
    assert verdicts(command, 7) == [verdict]


def test_other_pull_requests_wide_slowdowns_are_no_noise_of_a_steady_matrix(command):
    slow = pulls(*[STEPS | {"Test": 4000.0}] * 6)
    load(as_steps(each | {"job": name}) for each in [*main(STEPS), *slow] for name in ("gcc", "clang", "msvc"))
    assert verdicts(command, 6) == ["regression"]


def test_fewer_shards_are_named_and_blame_no_code(command):
    tests = {f"tests/test_app.py::test_{index:02}": 25.0 for index in range(48)}

    def shards(make, count):
        return [make(dict(list(tests.items())[at::count]), f"test ({at + 1}/{count})") for at in range(count)]

    base = [each for index in range(8) for each in shards(lambda own, name, index=index: job(index, own, name), 6)]
    load([*base, *shards(lambda own, name: pull_job(1, 7, own, name), 3)])
    comment = command("report", REPO, "--pull", 1)
    assert "longer, because it ran in fewer shards" in comment
    assert verdicts(command, 1) == ["neutral"]


def test_added_tests_are_dated_at_their_commit(command):
    added = {f"tests/test_new.py::test_{index}": 40.0 for index in range(8)}
    load([job(index, TESTS | (added if index >= 16 else {})) for index in range(30)])
    [found] = command("findings", REPO, "--json")
    assert (found["sha"], found["cause"], set(found["names"])) == (sha(16), "code", set(added))


def test_a_slower_step_stays_found_when_the_other_steps_jump_about(command):
    def at(index):
        outage = {"Fetch": 66.0, "Build": 200.0, "Other": 900.0} if index in (15, 18, 19, 21) else {}
        steps = {
            "Container": 20.0 + index % 5 * 6,
            "Fetch": 3.0,
            "Build": 8.0 + index % 3 * 5,
            "Unit": 260.0,
            "Other": 70.0,
        }
        return as_steps(job(index, steps | outage | {"Functional": 420.0 if index >= 9 else 220.0}))

    load(map(at, range(22)))
    assert [(f["sha"], f["type"]) for f in command("findings", REPO, "--json") if "Functional" in f["names"]] == [
        (sha(9), "regression")
    ]


def test_triage_follows_a_finding_that_changes_its_type(command):
    repository = load([job(index, slowed(3, 11) if index >= 6 else TESTS) for index in range(12)])
    old = repository.findings.get()
    triage(old, "accepted", "known")
    repository.findings.update(type="drift")
    command("reanalyse", REPO)
    [found] = command("findings", REPO, "--json")
    assert (found["type"], found["triage"], found["id"] != old.pk) == ("regression", "accepted", True)


def test_an_inherited_finding_is_the_base_branchs_own(command):
    def failing(record):
        record["measurements"][0]["outcome"] = "failed"
        return record

    load([*main(runs=11), failing(job(11)), failing(pull_job(1, 11))])
    [inherited] = command("report", REPO, "--pull", 1, "--json")["findings"]
    assert [(inherited["inherited"], inherited["id"])] == [(True, f["id"]) for f in command("findings", REPO, "--json")]


def test_a_cancelled_job_is_no_matter_for_set_up(command, visitor):
    load([*main(), pull_job(1, 11, {}, conclusion="cancelled") | {"seconds": 20}])
    report = command("report", REPO, "--pull", 1, "--json")
    assert (report["verdict"], report["without_data"]) == ("inconclusive", [])
    assert "says what to add" not in visitor.page("pulls/1/").text
