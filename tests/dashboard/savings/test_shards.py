import json

import pytest
import yaml

from ingest.errors import InputError
from tests.dashboard.savings.histories import SUITE, compiling, listed, plain, suite
from tests.support.builders import REPO, load


def sharded(index, *sizes, first=1):
    tests = iter(SUITE.items())
    parts = [dict(next(tests) for _ in range(size)) for size in sizes]
    return [suite(index, part, f"test ({number})") for number, part in enumerate(parts, first)]


def test_a_long_job_is_shown_what_shards_would_give_and_then_what_they_gave(command):
    load(suite(index) for index in range(5))
    [saving] = listed(command)
    assert [tuple(option.values()) for option in saving["options"]] == [(2, 440, 40), (4, 240, 120), (8, 140, 280)]
    assert (saving["seconds"], saving["weekly_runner_seconds"]) == (700, -280 * 28)
    assert yaml.safe_load(saving["lines"])["strategy"]["matrix"]["shard"] == [1, 2, 3, 4, 5, 6, 7, 8]

    load(job for index in range(5, 9) for job in sharded(index, 8, 8, 8, 8))
    [taken] = listed(command)
    assert (taken["state"], taken["promised_seconds"], taken["saved_seconds"]) == ("taken", 700, 600)


def test_no_more_shards_are_advised_than_the_longest_test_allows(command):
    load(suite(index, SUITE | {"tests/test_app.py::test_slow": 700.0}) for index in range(3))
    [saving] = listed(command)
    assert saving["title"] == "Run its tests in 2 shards"
    assert "None can be quicker than tests/test_app.py::test_slow" in saving["evidence"]


@pytest.mark.parametrize(
    "history",
    [
        [suite(index, outside=4000) for index in range(3)],
        [suite(index, event="schedule") for index in range(3)],
        [job for index in range(3) for job in (suite(index), plain(index, "docs", 900))],
    ],
    ids=["mostly outside its tests", "nobody waits", "another job is last"],
)
def test_shards_are_not_advised_where_they_would_only_cost(command, history):
    load(history)
    assert listed(command) == []


@pytest.mark.parametrize(("queued", "kinds"), [(20, ["no-shards"]), (200, ["queue"])])
def test_a_job_that_waits_for_runners_is_not_told_to_take_more(command, queued, kinds):
    load(suite(index, queued_seconds=queued) for index in range(6))
    assert [row["kind"] for row in listed(command)] == kinds


@pytest.mark.parametrize(("conclusion", "seconds"), [("failure", [700]), ("timed_out", [])])
def test_a_job_with_one_failing_test_in_every_run_has_its_saving(command, conclusion, seconds):
    runs = [suite(index, conclusion=conclusion) for index in range(4)]
    for run in runs:
        run["measurements"][0]["outcome"] = "failed"
    load(runs)
    assert [row["waiting_seconds"] for row in listed(command)] == seconds


def test_a_job_whose_test_always_fails_is_told_to_cache_too(command):
    runs = [compiling(index, conclusion="failure") for index in range(4)]
    for run in runs:
        run["measurements"][0]["outcome"] = "failed"
    load(runs)
    assert [row["kind"] for row in listed(command)] == ["no-cache"]


def test_uneven_shards_save_waiting_alone_and_are_taken_at_the_first_even_run(command):
    load(job for index in range(6) for job in sharded(index, 28, 4, first=0))
    [saving] = listed(command)
    assert (saving["kind"], saving["seconds"], saving["weekly_runner_seconds"]) == ("uneven-shards", 300, 0)
    assert "--group $((${{ matrix.shard }} + 1))" in saving["lines"]

    load(sharded(6, 16, 16, first=0))
    assert [(row["state"], row["saved_seconds"]) for row in listed(command)] == [("taken", None)]


def test_an_unsharded_jobs_durations_come_from_the_page_and_the_command(command, visitor):
    load(job for index in range(3) for job in (suite(index), plain(index, "lint", 20)))
    link = visitor.page("savings/").link(".test_durations")
    assert json.loads(visitor.client.get(link).content) == SUITE
    assert json.loads(command("durations", REPO, "--job", "test")) == SUITE
    for flags, message in (((), "several jobs fit.*CI / lint"), (("--job", "lint"), "timed its tests")):
        with pytest.raises(InputError, match=message):
            command("durations", REPO, *flags)


def test_a_shards_name_gives_the_whole_jobs_durations(command):
    load(job for index in range(3) for job in sharded(index, 16, 16))
    assert json.loads(command("durations", REPO, "--job", "test (2)")) == SUITE
