import json
import subprocess

import pytest

from tests.dashboard.views.histories import rebalanced, shards
from tests.support.builders import TESTS, load


def history(**more):
    return [record for index in range(6) for record in shards(index, **more)]


def test_an_uneven_split_shows_its_balance_and_what_a_plan_saves(visitor):
    load(history())
    page = visitor.page("shards/")
    assert [trace["y"][-1] for trace in page.figures[0]["data"]] == [96, 336, 216]
    assert (page.stat("Slowest over mean"), page.stat("The plan saves")) == ("1.56×", "2m 00s")
    assert "Slow shard" in page.text
    assert len(visitor.csv("shards/balance.csv")) == 12


def test_the_plan_gives_every_test_to_one_shard(visitor):
    load(history())
    page = visitor.page("shards/")
    plan = visitor.get(page.link("Plan as JSON")).json()
    assert sorted(test for shard in plan["shards"] for test in shard["tests"]) == list(TESTS)
    assert [sum(map(TESTS.get, shard["tests"])) for shard in plan["shards"]] == [186, 186]
    listed = [(int(row["shard"]), row["test"]) for row in visitor.csv(page.link("Plan as CSV"))]
    assert listed == [(shard["shard"], test) for shard in plan["shards"] for test in shard["tests"]]


def test_durations_download_under_the_ids_that_pytest_split_reads(visitor):
    load(history(tests={name.replace("/test_app.py", ".test_app"): seconds for name, seconds in TESTS.items()}))
    response = visitor.get(visitor.page("shards/").link(".test_durations"))
    assert response["Content-Disposition"] == 'attachment; filename=".test_durations"'
    assert json.loads(response.content) == TESTS
    assert "are a guess" in response["Compilewatch-Warning"]
    assert "are a guess" in visitor.page("shards/").text


def test_real_node_ids_need_no_warning(visitor):
    load(history())
    assert "Compilewatch-Warning" not in visitor.get("shards/test_durations.json")


def test_tests_that_are_not_pytests_are_said_to_be(visitor):
    load(history(tests={f"Suite.Case{at}": seconds for at, seconds in enumerate(TESTS.values())}))
    assert "pytest-split will not match them" in visitor.page("shards/").text
    assert "not pytest's" in visitor.get("shards/plan.json").json()["warnings"][0]


def test_an_even_split_needs_no_change(visitor):
    load(history(first=7))
    assert "nothing to change" in visitor.page("shards/").text


def test_a_test_longer_than_a_fair_share_is_named(visitor):
    load(history(tests=TESTS | {"tests/test_app.py::test_huge": 900}))
    assert "test_huge alone takes 15m 00s" in visitor.page("shards/").text


def test_shards_without_test_times_have_a_balance_and_no_plan(visitor):
    load(history(measurements=[]))
    page = visitor.page("shards/")
    assert page.stat("Slowest shard") == "5m 36s"
    assert "No plan yet" in page.text
    assert visitor.get("shards/plan.json").status_code == 404


def test_a_download_never_gives_another_jobs_plan(visitor):
    load(history())
    assert visitor.get("shards/test_durations.json", stream=10**9).status_code == 404


def test_just_after_a_rebalance_the_page_gives_one_answer(visitor):
    assert not load(rebalanced()).findings.get(type="slow-shard").over
    page = visitor.page("shards/")
    assert "The latest run is balanced" in page.text
    assert "Rebalance" not in page.text
    assert page.stat("Slowest over mean") == "1.02×"


def test_a_cancelled_shard_does_not_unbalance_a_run(visitor):
    records = history(first=7)
    for record in records[-5::2]:
        record |= {"conclusion": "cancelled", "seconds": 25}
    load(records)
    assert visitor.page("shards/").stat("Slowest over mean") == "1.02×"


@pytest.mark.parametrize("first", [0, 1])
def test_the_first_shard_is_pytest_splits_first_group(visitor, first):
    load(record | {"job": f"test (shard {first + at % 2})"} for at, record in enumerate(history()))
    [line] = visitor.page("shards/").tree.xpath("//pre/text()")
    shell = subprocess.run(["sh", "-c", f"SHARD={first}; echo {line}"], capture_output=True, text=True, check=True)
    assert shell.stdout.startswith("pytest --splits 2 --group 1 ")
