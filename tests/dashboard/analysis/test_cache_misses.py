import pytest

from dashboard.analysis.branch import find_ends
from dashboard.analysis.model.context import Context
from ingest.schema.results import Cache
from tests.dashboard.analysis.small_streams import Stream, build, jitter, job, names
from tests.dashboard.analysis.suites import TESTS, compiled, judged, restored, run, scaled, steps, told

both_ways = pytest.mark.parametrize("counters", [True, False])


def cold_at(cold, count=30, **more):
    return [compiled(index, TESTS if index in cold else [], **more) for index in range(count)]


@both_ways
def test_a_lost_cache_is_one_finding_that_its_return_closes(counters):
    [event] = judged(cold_at(range(12, 20), counters=counters))
    assert told([event]) == [("cache-miss", "cache", 12, 20)]
    assert event.seconds_lost == pytest.approx(7 * sum(TESTS.values()), rel=0.1)


def test_counters_alone_show_a_lost_cache():
    assert told(judged(cold_at([12], caches=[]))) == [("cache-miss", "cache", 12, 13)]


@both_ways
@pytest.mark.parametrize("cold", [[0], [0, 1], range(30)])
def test_a_first_fill_or_an_always_cold_job_is_no_alarm(counters, cold):
    assert judged(cold_at(cold, counters=counters)) == []


@both_ways
def test_a_regression_in_an_always_cold_job_is_found(counters):
    runs = [compiled(index, TESTS, scaled(test_05=1 + (index >= 18)), counters) for index in range(30)]
    assert told(judged(runs)) == [("regression", "code", 18, None)]


@both_ways
def test_a_regression_that_came_while_the_cache_was_lost_is_found(counters):
    runs = [compiled(i, TESTS if 12 <= i < 15 else [], scaled(test_05=1 + (i >= 13)), counters) for i in range(30)]
    miss, slower = judged(runs)
    assert (miss.type, slower.type, names(slower)) == ("cache-miss", "regression", ["test_05"])


@both_ways
@pytest.mark.parametrize("earlier", [{}, {"caches": []}])
def test_a_cache_that_starts_to_help_is_one_improvement(counters, earlier):
    runs = cold_at(range(10), 10, counters=counters, **earlier) + cold_at([0], 12, counters=counters)
    [event] = judged(runs)
    assert told([event]) == [("improvement", "cache", 11, 13)]
    assert event.seconds_lost == pytest.approx(-7 * sum(TESTS.values()), rel=0.1)


def test_a_miss_that_costs_under_thirty_seconds_is_no_finding():
    assert judged(compiled(i, {"test_a": 3.0} if i == 12 else [], {"test_a": 3.0}) for i in range(20)) == []


def test_a_slow_runner_is_not_the_cost_of_a_useless_cache():
    assert judged(run(i, scaled(1.1 if i == 12 else 1), caches=restored(i != 12)) for i in range(20)) == []


def test_a_job_with_only_steps():
    runs = [
        steps(i, {"Checkout": 3, "Run tests": 2315 if 12 <= i < 17 else 535}, caches=restored(not 12 <= i < 17))
        for i in range(24)
    ]
    [event] = judged(runs)
    assert (told([event]), names(event)) == ([("cache-miss", "cache", 12, 17)], ["Run tests"])


def test_a_job_with_only_its_own_time():
    runs = [job([], seconds=2315 if index == 12 else 535, caches=restored(index != 12)) for index in range(20)]
    assert [(event.type, event.seconds_lost) for event in judged(runs)] == [("cache-miss", 1780)]


def test_pips_cache_costs_only_the_step_that_installs():
    def at(index):
        seconds = {"Install dependencies": 100 if index >= 18 else 10, "Run tests": 900 if index >= 18 else 500}
        return steps(index, seconds, caches=restored(index < 18, "Linux-pip-1a2b"))

    found = [(event.type, names(event)) for event in judged(map(at, range(30)))]
    assert found == [("cache-miss", ["Install dependencies"]), ("regression", ["Run tests"])]


def ccache_build(seed, missed, uncacheable=0):
    units = {f"src/unit{index}.cpp.o": 20.0 if index < missed + uncacheable else 0.1 for index in range(80)}
    cache = Cache("ccache", hits=80 - missed - uncacheable, misses=missed, uncacheable=uncacheable)
    return build(jitter(units, seed), cores=4, caches=[cache])


def test_a_parallel_build_loses_its_wall_time():
    events = judged(ccache_build(index, 80 if index == 12 else 4) for index in range(20))
    [miss] = [event for event in events if event.type != "bottleneck"]
    assert (miss.type, miss.seconds_lost) == ("cache-miss", pytest.approx(380, rel=0.05))


@pytest.mark.parametrize(("until", "expected"), [(14, []), (24, [("cache-miss", "cache", 12, 24)])])
def test_uncacheable_calls_must_stay_up(until, expected):
    events = judged(ccache_build(index, 4, 40 if 12 <= index < until else 0) for index in range(34))
    assert told(event for event in events if event.type != "bottleneck") == expected


def test_a_rerun_that_finds_the_cache_ends_the_miss():
    stream = Stream.of(cold_at([11], 12)).rerun(compiled("again"))
    assert told(judged(stream)) == [("cache-miss", "cache", 11, 12)]


def test_a_run_that_died_early_does_not_split_a_miss():
    runs = cold_at(range(12, 20))
    runs[15] = job([], conclusion="failure")
    assert told(judged(runs)) == [("cache-miss", "cache", 12, 20)]


def test_the_return_is_found_in_a_later_window():
    stream = Stream.of(cold_at(range(10, 40), 45))
    [event] = judged(stream)
    assert find_ends([event], stream.history(25), Context()) == [15]
