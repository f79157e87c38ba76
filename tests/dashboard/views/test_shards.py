import json
import subprocess
import sys

import pytest

from dashboard.models import Saving
from dashboard.units import duration
from tests.dashboard.views.histories import rebalanced, shards
from tests.support.builders import TESTS, job, load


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


FORTY = {f"test_many.py::test_it[{n}]": 10.0 + 5 * (n % 7) for n in range(40)}
NAMES = list(FORTY)


def split(index, *ends, chores=(30, 30, 30, 30)):
    """A run whose shards end at these of the forty tests."""
    parts = [{name: FORTY[name] for name in NAMES[start:end]} for start, end in zip((0, *ends), ends, strict=False)]
    return [
        job(index, part, f"unit {at + 1}/{len(parts)}", 0) | {"seconds": sum(part.values()) + chores[at]}
        for at, part in enumerate(parts)
    ]


def cut_short(run, conclusion="timed_out", seconds=21_600):
    run[0]["measurements"] = run[0]["measurements"][:23]
    run[0] |= {"conclusion": conclusion, "seconds": seconds}
    return run


def with_a_failure(run):
    run[0]["measurements"][0] |= {"outcome": "failed"}
    run[0]["conclusion"] = "failure"
    return run


def plan_after(visitor, runs):
    load([record for run in runs for record in run])
    plan = visitor.get("shards/plan.json").json()
    return plan, sorted(test for shard in plan["shards"] for test in shard["tests"])


@pytest.mark.parametrize("times", [1, 12])
@pytest.mark.parametrize(
    "spoil",
    [
        cut_short,
        lambda run: cut_short(run, "failure"),
        lambda run: cut_short(run, "cancelled", 400),
        lambda run: with_a_failure(cut_short(run, seconds=575)),
        lambda run: [run[0] | {"measurements": []}, run[1]],
    ],
    ids=["time-out", "a step's time-out", "cancelled", "stops at a failure", "no report"],
)
def test_a_shard_that_was_cut_short_changes_neither_the_tests_nor_the_saving(visitor, spoil, times):
    runs = [split(index, 28, 40) for index in range(4 + times)]
    plan, tests = plan_after(visitor, [*runs[:4], *map(spoil, runs[4:])])

    assert tests == sorted(FORTY) == sorted(json.loads(visitor.get("shards/test_durations.json").content))
    assert [shard["seconds"] for shard in plan["shards"]] == pytest.approx([517.5] * 2, abs=5)
    assert (plan["seconds_saved"], plan["warnings"]) == (pytest.approx(212.5, abs=5), [])


def test_a_shard_that_never_finished_gives_a_warning_and_its_hang_is_no_overhead(visitor):
    plan, tests = plan_after(visitor, [cut_short(split(index, 28, 40)) for index in range(4)])

    assert len(tests) == 35
    assert max(shard["seconds"] for shard in plan["shards"]) < 500
    assert "a test that none of them reached is missing" in plan["warnings"][0]
    assert plan["warnings"][0] in visitor.page("shards/").text


def test_a_new_test_joins_from_a_run_that_failed_and_a_deleted_one_goes_after_one_that_passed(visitor):
    runs = [*(split(index, 28, 39) for index in range(4)), split(4, 28, 35), with_a_failure(split(5, 28, 36))]

    assert plan_after(visitor, runs)[1] == sorted(NAMES[:36])


@pytest.mark.parametrize("arrived", [1, 3])
def test_a_run_whose_shards_are_still_arriving_changes_nothing(visitor, arrived):
    runs = [split(index, 22, 28, 34, 40) for index in range(5)]
    plan, tests = plan_after(visitor, [*runs[:4], runs[4][:arrived]])

    assert (len(plan["shards"]), tests) == (4, sorted(FORTY))
    assert "4 shards" in visitor.page("shards/").text
    assert "3 shards" not in visitor.page("shards/").text


def test_a_test_that_always_fails_leaves_the_balance_and_the_plan(visitor):
    assert plan_after(visitor, [with_a_failure(split(index, 28, 40)) for index in range(6)])[1] == sorted(FORTY)
    page = visitor.page("shards/")
    assert (page.stat("Slowest shard"), page.stat("The plan saves")) == ("12m 10s", "3m 30s")


@pytest.mark.parametrize(
    ("before", "after", "slowest"), [((28, 40), (10, 20, 30, 40), "4m 55s"), ((10, 20, 30, 40), (28, 40), "12m 10s")]
)
def test_the_tiles_and_the_plan_follow_a_new_number_of_shards_at_once(visitor, before, after, slowest):
    plan, tests = plan_after(visitor, [*(split(index, *before) for index in range(8)), split(8, *after)])

    assert (len(plan["shards"]), tests) == (len(after), sorted(FORTY))
    assert visitor.page("shards/").stat("Slowest shard") == slowest


def test_what_a_shard_builds_is_not_dealt_out(visitor):
    runs = [split(index, 28, 40) for index in range(4)]
    for run in runs:
        run[1]["measurements"].append({"kind": "unit", "name": "kernels.o", "seconds": 20})

    assert plan_after(visitor, runs)[1] == sorted(FORTY)


def test_a_split_that_would_be_slower_is_advised_against(visitor):
    plan, _ = plan_after(visitor, [split(index, 28, 40, chores=(30, 450)) for index in range(4)])

    assert plan["seconds_saved"] == 0
    assert "Keep today's split" in visitor.page("shards/").text


def test_the_saving_is_what_pytest_split_makes_of_the_download(visitor, tmp_path):
    chores = (30, 120, 45)
    runs = [split(index, 28, 34, 40, chores=chores) for index in range(6)]
    plan, _ = plan_after(visitor, runs)
    page = visitor.page("shards/")
    (tmp_path / ".test_durations").write_bytes(visitor.get(page.link(".test_durations")).content)
    (tmp_path / "test_many.py").write_text("import pytest\n@pytest.mark.parametrize('n', range(40))\ndef test_it(n): 0")
    [line] = page.tree.xpath("//pre/text()")

    def seconds(shard):
        env = {"SHARD": str(shard), "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
        command = f"{sys.executable} -m {line} -p pytest_split.plugin --collect-only -q"
        listed = subprocess.check_output(command, shell=True, cwd=tmp_path, env=env, text=True)
        return chores[shard - 1] + sum(FORTY.get(name, 0) for name in listed.splitlines())

    followed = [seconds(shard) for shard in (1, 2, 3)]
    assert [shard["seconds"] for shard in plan["shards"]] == followed
    assert plan["seconds_saved"] == runs[0][0]["seconds"] - max(followed) > 200
    assert page.stat("The plan saves") == duration(plan["seconds_saved"])
    assert Saving.objects.get(kind="uneven-shards").seconds == plan["seconds_saved"]


def test_the_finding_does_not_take_a_hang_for_work_outside_the_tests(visitor):
    plan_after(visitor, [*(split(index, 28, 40) for index in range(5)), cut_short(split(5, 28, 40))])

    assert "It runs 72% of the test time" in visitor.page("shards/").text
