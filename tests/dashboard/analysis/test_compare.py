import pytest

from dashboard.analysis.compare import compare
from dashboard.analysis.model.context import Context
from dashboard.wording.remarks import word_remark
from ingest.schema.results import Cache
from tests.dashboard.analysis.small_streams import Stream, build, jitter, job, names, timed
from tests.dashboard.analysis.suites import TESTS, compared, compiled, hosted, restored, run, scaled, steps

BASE = [run(index, runners=hosted) for index in range(30)]
CALM_BASE = [run(index) for index in range(30)]


def own(comparison):
    return [(event.type, event.cause, names(event)) for event in comparison.events if not event.inherited]


def on_runner(speed, seconds=TESTS, seed="head", **facts):
    return run(seed, seconds, lambda _: speed, **facts)


def test_a_slower_test_is_told_from_a_slower_runner():
    comparison = compared(BASE, on_runner(1.2, scaled(test_10=2)))
    assert (comparison.verdict, own(comparison)) == ("regression", [("regression", "code", ["test_10"])])
    assert comparison.breakdown["code"] == pytest.approx(45, rel=0.15)
    assert comparison.breakdown["runner"] == pytest.approx(0.2 * sum(TESTS.values()), rel=0.25)
    assert comparison.deltas[0].name == "test_10"


def test_a_faster_test_is_an_improvement():
    assert compared(BASE, run("head", scaled(test_10=0.4))).verdict == "improvement"


@pytest.mark.parametrize("base", [BASE, CALM_BASE])
@pytest.mark.parametrize("speed", [1.45, 2.5])
def test_a_run_that_is_much_slower_all_over_is_left_open(base, speed):
    comparison = compared(base, on_runner(speed))
    assert (comparison.verdict, comparison.events) == ("inconclusive", [])
    assert "Another run would settle it" in word_remark(comparison.doubts[0])


@pytest.mark.parametrize("speed", [0.7, 1.15])
def test_a_fast_or_slightly_slow_runner_is_neutral(speed):
    assert compared(CALM_BASE, on_runner(speed)).verdict == "neutral"


def test_a_rerun_confirms_that_everything_is_slower():
    assert compared(CALM_BASE, on_runner(1.45), on_runner(1.4, seed="again")).verdict == "regression"


def test_a_rerun_clears_a_spike():
    assert compared(BASE, run("head", scaled(test_10=2)), run("again")).verdict == "neutral"


def test_a_version_bump_that_slows_everything_is_named():
    base = [run(index, environment={"torch": "2.8"}) for index in range(20)]
    comparison = compared(base, on_runner(1.3, environment={"torch": "2.9"}))
    assert own(comparison)[0][:2] == ("regression", "environment")
    assert comparison.breakdown["environment"] == pytest.approx(0.3 * sum(TESTS.values()), rel=0.1)


def test_a_slow_cpu_by_luck_is_no_regression():
    base = [run(index, environment={"cpu": "EPYC"}) for index in range(20)]
    comparison = compared(base, on_runner(1.8, environment={"cpu": "Xeon"}))
    assert (comparison.verdict, comparison.events) == ("inconclusive", [])
    assert comparison.breakdown["runner"] == pytest.approx(0.8 * sum(TESTS.values()), rel=0.1)


@pytest.mark.parametrize("base", [BASE, CALM_BASE])
def test_most_tests_slower_is_not_the_runner_while_the_rest_stand_still(base):
    factors = dict.fromkeys(list(TESTS)[:14], 1.7)
    [(kind, cause, slower)] = own(compared(base, run("head", scaled(**factors))))
    assert (kind, cause, set(slower)) == ("regression", "code", set(factors))


def test_quick_tests_that_slow_down_together_count_once_the_job_shows_it():
    quick = {f"test_quick_{index}": 0.5 for index in range(400)} | TESTS
    factors = dict.fromkeys(list(quick)[:150], 6)
    [(_, _, slower)] = own(compared([run(i, quick) for i in range(12)], run("head", scaled(seconds=quick, **factors))))
    assert set(slower) == set(factors)


def test_a_test_with_a_record_of_spikes_must_outdo_them():
    base = [run(index, scaled(test_10=2.2 if index % 7 == 3 else 1)) for index in range(30)]
    assert compared(base, run("head", scaled(test_10=2.4))).verdict == "neutral"
    assert compared(base, run("head", scaled(test_10=12))).verdict == "regression"


@pytest.mark.parametrize("commits", [1, 2, 3, 4, 10])
@pytest.mark.parametrize("slower", [scaled(test_10=2), scaled(2)], ids=["one", "all"])
def test_what_the_base_already_had_blames_no_one(commits, slower):
    base = [run(index, slower if index >= 30 - commits else TESTS) for index in range(30)]
    comparison = compared(base, run("head", slower))
    assert (comparison.verdict, own(comparison)) == ("neutral", [])
    told = [event.type for event in comparison.events] + [note.kind for note in comparison.notes]
    assert len({"regression", "base moved"}.intersection(told)) == (commits < 3)
    assert comparison.before == pytest.approx(sum(slower.values()), rel=0.05)


def test_slower_still_than_the_last_base_commit_is_the_pull_requests_doing():
    base = [run(index, scaled(test_10=2 if index == 29 else 1)) for index in range(30)]
    [event] = [event for event in compared(base, run("head", scaled(test_10=3.5))).events if not event.inherited]
    assert event.before == pytest.approx(80, rel=0.05)


@pytest.mark.parametrize("counters", [True, False])
def test_a_change_that_the_last_base_commit_rebuilt_is_inherited(counters):
    slower = scaled(test_10=2)
    base = [compiled(index, TESTS if index % 9 == 0 else [], counters=counters) for index in range(25)]
    base.append(compiled("last", ["test_10"], slower, counters))
    assert compared(base, compiled("head", [], slower, counters)).verdict == "neutral"


@pytest.mark.parametrize("counters", [True, False])
@pytest.mark.parametrize("runs", [1, 20])
def test_cold_against_warm_is_the_cache(counters, runs):
    comparison = compared(
        [compiled(i, counters=counters) for i in range(runs)], compiled("head", TESTS, counters=counters)
    )
    assert (comparison.verdict, [event.type for event in comparison.events]) == ("inconclusive", ["cache-miss"])
    assert comparison.breakdown["cache"] == pytest.approx(7 * sum(TESTS.values()), rel=0.05)


@pytest.mark.parametrize("counters", [True, False])
@pytest.mark.parametrize(("factor", "verdict"), [(1, "neutral"), (2.5, "regression")])
def test_a_rebuilt_item_is_judged_against_its_cold_times(counters, factor, verdict):
    base = [compiled(index, TESTS if index % 6 == 0 else [], counters=counters) for index in range(24)]
    comparison = compared(base, compiled("head", ["test_07"], scaled(test_07=factor), counters))
    assert comparison.verdict == (verdict if counters or factor > 1 else "inconclusive")
    assert comparison.breakdown["cache"] == pytest.approx(7 * TESTS["test_07"], rel=0.1)


@pytest.mark.parametrize("counters", [True, False])
def test_a_cold_run_does_not_hide_a_slower_compile(counters):
    base = [compiled(index, TESTS if index % 6 == 0 else [], counters=counters) for index in range(24)]
    comparison = compared(base, compiled("head", TESTS, scaled(test_07=2), counters))
    assert [found for found in own(comparison) if found[0] == "regression"] == [("regression", "code", ["test_07"])]


def test_adding_a_cache_to_an_always_cold_job_is_an_improvement():
    base = [compiled(index, TESTS, counters=False, caches=[]) for index in range(8)]
    comparison = compared(base, compiled("fill", TESTS, counters=False), compiled("head", counters=False))
    assert (comparison.verdict, [event.cause for event in comparison.events]) == ("improvement", ["cache"])


@pytest.mark.parametrize("key", ["Linux-pip-1a2b", "Linux-stuff-1a2b"])
def test_an_unrelated_miss_excuses_nothing(key):
    base = [run(index, caches=restored(True, key)) for index in range(20)]
    comparison = compared(base, run("head", scaled(test_19=3), caches=restored(False, key)))
    assert own(comparison) == [("regression", "code", ["test_19"])]


def test_a_wide_rebuild_in_a_job_with_only_steps_is_the_cache():
    def at(seed, hits):
        return steps(seed, {"Build": 60 + 6 * (100 - hits)}, caches=[Cache("sccache", hits=hits, misses=100 - hits)])

    comparison = compared([at(index, 95) for index in range(20)], at("head", 40))
    assert (comparison.verdict, comparison.breakdown["cache"]) == ("inconclusive", pytest.approx(330, rel=0.1))


def test_a_subset_is_removed_time_and_no_improvement():
    comparison = compared(BASE, run("head", {"test_00": 20.0, "test_new": 5.0}))
    assert comparison.verdict == "neutral"
    assert comparison.breakdown["removed"] == pytest.approx(20 - sum(TESTS.values()), rel=0.05)
    assert comparison.breakdown["added"] == pytest.approx(5, rel=0.06)


def test_a_test_that_fails_early_is_no_improvement():
    head = run("head", scaled(test_19=0.05))
    head[1][19].outcome = "failed"
    comparison = compared(BASE, head)
    assert (comparison.verdict, [event.type for event in comparison.events]) == ("neutral", ["failure"])


def test_splitting_the_limiting_file_is_an_improvement():
    rest = {f"src/part{index}x.cpp.o": 15.0 for index in range(20)}
    base = [build(jitter({"gen/big.cpp.o": 360.0} | rest, index), cores=32) for index in range(10)]
    parts = {f"gen/big_{index}.cpp.o": 80.0 for index in range(5)}
    comparison = compared(base, build(jitter(parts | rest, "head"), cores=32))
    assert (comparison.verdict, comparison.after > comparison.before) == ("improvement", True)


@pytest.mark.parametrize("others", [0, 2, 12])
def test_one_sample_each(others):
    same = {f"test_{index}": 10.0 + index for index in range(others)} | {"test_x": 13.0}
    identical = compared([job(timed(same))], job(timed(same)))
    assert (identical.verdict, set(identical.breakdown.values())) == ("neutral", {0})
    assert "weak evidence" in word_remark(identical.notes[0])
    assert compared([job(timed(same))], job(timed(same | {"test_x": 15.0}))).verdict == "neutral"
    slower = compared([job(timed(same))], job(timed(same | {"test_x": 90.0})))
    assert (slower.verdict, slower.breakdown["code"]) == ("regression", pytest.approx(77, abs=0.1))


def test_little_history_is_said():
    assert "Too little history (3 runs)" in word_remark(compared(BASE[:3], run("head")).notes[0])


def test_nothing_to_compare_is_inconclusive():
    assert compared([], run("head")).verdict == "inconclusive"
    assert compared(BASE, run("head", {"test_other": 3.0})).verdict == "inconclusive"
    assert compared([job([])], job([])).verdict == "inconclusive"
    assert compare(Stream.of(BASE).history(), len(BASE), Context()).verdict == "inconclusive"


def test_a_partial_rerun_keeps_the_other_shards():
    def shard(seed, number, **slower):
        seconds = {f"{name}_{number}": value for name, value in scaled(**slower).items()}
        return run((seed, number), seconds, hosted, name=f"test ({number}/2)", shard=number)

    base = [[shard(index, 1), shard(index, 2)] for index in range(20)]
    comparison = compared(base, [shard("head", 1, test_10=2), shard("head", 2, test_10=2)], shard("again", 2))
    assert (own(comparison), comparison.breakdown["removed"]) == ([("regression", "code", ["test_10_1"])], 0)


@pytest.mark.parametrize(("factor", "verdict"), [(1, "neutral"), (1.6, "regression")])
def test_a_cold_run_is_not_blamed_for_what_the_base_gained_since_it_last_ran_cold(factor, verdict):
    grown = scaled(test_17=6, test_18=6, test_19=6)
    base = [compiled(index, TESTS if index in (2, 4, 6) else (), TESTS if index < 12 else grown) for index in range(30)]
    comparison = compared(base, compiled("head", TESTS, scaled(seconds=grown, test_19=factor)))
    assert comparison.verdict == verdict
    assert [slower for kind, _, slower in own(comparison) if kind == "regression"] == [["test_19"]] * (factor > 1)


@pytest.mark.parametrize(("seconds", "verdict"), [(1300, "neutral"), (1750, "inconclusive")])
def test_a_job_that_took_half_as_long_again_is_left_open_however_wide_its_scatter(seconds, verdict):
    base = [steps(index, {"Test": (600, 1000, 1500, 1000, 750)[index % 5]}) for index in range(30)]
    assert compared(base, steps("head", {"Test": seconds})).verdict == verdict


@pytest.mark.parametrize(("speed", "verdict"), [(1.25, "neutral"), (1.6, "inconclusive")])
def test_a_slow_runner_that_the_base_knows_is_no_spike_after_a_streak_of_quick_ones(speed, verdict):
    speeds = [1, 1.25, 0.75, 1, 1.25] * 4 + [0.75, 1.25, 0.75, 0.75, 1, 0.75]
    base = [on_runner(each, seed=index) for index, each in enumerate(speeds)]
    assert compared(base, on_runner(speed)).verdict == verdict
