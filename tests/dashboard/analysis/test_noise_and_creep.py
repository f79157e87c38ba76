"""What is told apart only by weighing evidence. Each case runs on several seeds."""

import numpy as np
import pytest

from benchmarks.accuracy import detectors
from dashboard.analysis.branch import find_ends
from dashboard.analysis.model.context import Context
from dashboard.wording.findings import word
from tests.dashboard.analysis.small_streams import Stream, names
from tests.dashboard.analysis.suites import TESTS, compared, compiled, hosted, judged, restored, run, scaled, told

each_seed = pytest.mark.parametrize("seed", range(4))


@each_seed
@pytest.mark.parametrize("rate", [1.02, 1.03])
def test_creep_that_follows_a_flat_stretch_is_no_step(seed, rate):
    assert judged(run((seed, index), scaled(test_10=rate ** max(index - 9, 0))) for index in range(24)) == []


@each_seed
def test_a_step_amid_creep_is_still_found(seed):
    runs = (run((seed, index), scaled(test_10=1.01**index * (1.6 if index >= 20 else 1))) for index in range(40))
    assert told(judged(runs)) == [("regression", "code", 20, None)]


@each_seed
def test_the_items_that_stood_still_place_a_broad_step_that_slow_runners_blur(seed):
    def at(index):
        slowed = dict.fromkeys(list(TESTS)[3:], 1.35 if index >= 30 else 1)
        return run((seed, index), scaled(**slowed), lambda label: 1.3 if index in (28, 29) else hosted(label))

    [event] = judged(map(at, range(60)))
    assert (event.first, len(event.items)) == (30, 17)


def test_noisy_items_that_stood_still_are_seldom_named_when_others_slow_one_after_another():
    seeds, slowed, named = 12, 16, 0
    for rng in map(np.random.default_rng, range(seeds)):
        seconds = 60 * rng.lognormal(0, 0.15, (100, 40)) * rng.lognormal(0, 0.05, (100, 1))
        for item in range(slowed):
            seconds[42 + item :, item] *= 1.3
        named += sum(map(len, detectors.compilewatch(seconds)[slowed:]))
    assert named <= 3 * seeds


@each_seed
def test_a_steady_history_lets_a_pull_request_s_small_change_stand_out(seed):
    comparison = compared([run((seed, index)) for index in range(30)], run((seed, "head"), scaled(test_10=1.3)))
    assert [names(event) for event in comparison.events] == [["test_10"]]


@each_seed
def test_one_sample_each_shows_a_large_change_where_the_other_items_agree(seed):
    assert compared([run((seed, 0))], run((seed, 1), scaled(test_10=1.6))).verdict == "regression"
    assert compared([run((seed, 0), runners=hosted)], run((seed, 1), runners=hosted)).verdict == "neutral"


@pytest.mark.parametrize(("born", "verdict"), [(0, "regression"), (57, "neutral")])
def test_a_new_test_may_yet_prove_to_spike_as_others_in_its_job_do(born, verdict):
    def at(index):
        spikes = {name: 2.5 for place, name in enumerate(list(TESTS)[:3]) if index % 8 == place}
        return run(index, scaled(**spikes) | ({"test_new": 30} if index >= born else {}))

    assert compared(list(map(at, range(60))), run("head", TESTS | {"test_new": 60})).verdict == verdict


def test_a_regression_stays_open_in_a_window_that_has_its_test_only_where_it_moved():
    def at(index):
        return run(index, TESTS | {f"{'ab'[index >= 20]}.py::test_x": 60 if 10 <= index < 45 else 30})

    [event] = judged(map(at, range(20)))
    assert find_ends([event], Stream.of(map(at, range(50))).history(25), Context()) == [20]


def test_a_cold_run_says_that_its_cache_is_no_longer_restored():
    [event] = judged([*map(compiled, range(8)), compiled(8, TESTS, caches=[])])
    assert "no longer restores" in word(event).summary


@pytest.mark.parametrize(("cold_runs", "expected"), [(1, []), (6, [("cache-miss", "cache", 20, None)])])
def test_a_restored_cache_is_lost_only_if_it_stays_cold_for_longer_than_a_rebuild(cold_runs, expected):
    cold = [compiled(20 + index, TESTS, caches=restored(True)) for index in range(cold_runs)]
    assert told(judged([*map(compiled, range(20)), *cold])) == expected


@pytest.mark.parametrize("end", [20, None])
def test_a_stale_cache_is_the_cause_even_without_counters(end):
    stale = (0, *range(12, end or 26))
    runs = (compiled(i, TESTS if i in stale else (), counters=False, caches=restored(i > 0)) for i in range(26))
    assert told(judged(runs)) == [("regression", "cache", 12, end)]
