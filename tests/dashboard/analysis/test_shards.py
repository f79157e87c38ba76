import pytest

from dashboard.analysis.detectors.shards import slow_shards
from dashboard.analysis.detectors.shards.plan import durations_by_id, plan_shards
from dashboard.analysis.model.context import Context, Thresholds
from dashboard.analysis.timings.fit import fit_timings
from dashboard.wording.findings import word
from ingest.schema.node_ids import node_id
from ingest.schema.results import Cache
from tests.dashboard.analysis.small_streams import Stream, jitter, job, names, spans, timed

TESTS = {f"tests.test_a::test_{index:02}": 18.0 + index % 5 for index in range(60)}
EVEN, LOPSIDED = (20, 20, 20), (40, 10, 10)


def sharded(run, counts, speeds=(1, 1, 1), turn=0, workers=1, tests=TESTS):
    """`turn` hands each group of tests to a later shard."""
    jobs, left = [], list(tests.items())
    for index, count in enumerate(counts):
        seconds, left = jitter(dict(left[:count]), (run, index), speeds[index]), left[count:]
        number, wall = (index + turn) % len(counts) + 1, sum(seconds.values()) / workers + 30
        jobs.append(job(timed(seconds), f"test ({number}/{len(counts)})", shard=number, seconds=wall))
    return sorted(jobs, key=lambda pair: pair[0].shard)


def stream(*layouts):
    return Stream.of(sharded(run, counts) for run, counts in enumerate(layouts))


def test_a_standing_imbalance_is_one_event_that_costs_the_time_over_the_mean():
    [event] = stream(*[LOPSIDED] * 12).on_branch(slow_shards)
    assert (event.type, event.job, event.first, event.end) == ("slow-shard", "test (1/3)", 0, None)
    assert event.seconds_lost == pytest.approx(400, rel=0.03)
    assert "67% of the test time" in word(event).summary


def test_it_opens_after_three_runs_and_ends_with_the_rebalancing():
    assert stream(*[EVEN] * 5, *[LOPSIDED] * 2).on_branch(slow_shards) == []
    history = stream(*[EVEN] * 5, *[LOPSIDED] * 6, *[EVEN] * 3)
    [event] = history.on_branch(slow_shards)
    assert (event.first, event.end) == (5, 11)
    assert history.end_of(event, slow_shards, start=8) == 11


def test_thresholds_come_from_the_context():
    assert stream(*[LOPSIDED] * 5).on_branch(slow_shards, Context(Thresholds(shard_seconds=500))) == []


def test_attempts_of_one_run_count_once():
    history = stream(EVEN, EVEN, LOPSIDED).rerun(sharded(3, LOPSIDED)).rerun(sharded(4, LOPSIDED))
    assert history.on_branch(slow_shards) == []


def test_a_crowded_runner_three_times_in_a_row_is_no_slow_shard_where_runners_are_often_crowded():
    crowded = {2: 1, 4: 0, 6: 2, 10: 0, 11: 0, 12: 0, 14: 1}
    runs = [sharded(run, EVEN, [1.9 if crowded.get(run) == shard else 1 for shard in range(3)]) for run in range(16)]
    assert Stream.of(runs).on_branch(slow_shards) == []


@pytest.mark.parametrize("since", [6, 20])
def test_a_shard_whose_tests_all_slow_down_for_good_is_not_excused_as_a_slow_runner(since):
    runs = [sharded(run, EVEN, (2.2 if run >= since else 1, 1, 1)) for run in range(30)]
    assert spans(Stream.of(runs).on_branch(slow_shards)) == [(since, None)]


def test_slow_tests_are_followed_from_shard_to_shard():
    [event] = Stream.of(sharded(run, LOPSIDED, turn=run) for run in range(9)).on_branch(slow_shards)
    assert (event.first, event.job) == (0, "test (3/3)")


def test_a_different_shard_stalling_in_each_run_is_chance():
    runs = [sharded(run, EVEN) for run in range(9)]
    for run, jobs in enumerate(runs):
        jobs[run % 3][0].seconds += 500
    assert Stream.of(runs).on_branch(slow_shards) == []


def test_time_outside_the_tests_is_said_to_be_so():
    runs = [sharded(run, EVEN) for run in range(4)]
    for jobs in runs:
        jobs[1][0].seconds += 500
    [event] = Stream.of(runs).on_branch(slow_shards)
    assert "outside its tests" in word(event).summary


def test_one_giant_test_is_named():
    tests = TESTS | {"tests.test_a::test_00": 1500}
    [event] = Stream.of(sharded(run, EVEN, tests=tests) for run in range(4)).on_branch(slow_shards)
    assert names(event)[0] == "tests.test_a::test_00"
    assert "test_00 alone takes" in word(event).summary


def test_a_shard_that_lost_its_cache_is_not_slow():
    runs = [sharded(run, EVEN, (4 if run >= 10 else 1, 1, 1)) for run in range(14)]
    for run, jobs in enumerate(runs):
        for facts, _ in jobs:
            facts.caches = [Cache("actions/cache", "miss" if run >= 10 and facts.shard == 1 else "hit", "inductor-1")]
    assert Stream.of(runs).on_branch(slow_shards) == []


@pytest.mark.parametrize("conclusion", ["failure", "cancelled"])
def test_shards_cut_short_do_not_make_the_one_that_finished_slow(conclusion):
    runs = [sharded(run, EVEN) for run in range(12)]
    for jobs in runs[8:]:
        for facts, rows in jobs[1:]:
            facts.seconds, facts.conclusion, rows[2:] = 60, conclusion, []
    assert Stream.of(runs).on_branch(slow_shards) == []


def test_a_shard_that_fails_but_runs_all_its_tests_is_still_judged():
    runs = [sharded(run, LOPSIDED) for run in range(4)]
    for jobs in runs:
        jobs[2][0].conclusion = "failure"
    assert spans(Stream.of(runs).on_branch(slow_shards)) == [(0, None)]


@pytest.mark.parametrize("slow", [0, 2])
def test_runs_that_lack_the_slow_shard_do_not_end_its_event(slow):
    runs = [sharded(run, LOPSIDED, turn=slow) for run in range(12)]
    for jobs in runs[7:]:
        del jobs[slow]
    assert spans(Stream.of(runs).on_branch(slow_shards)) == [(0, None)]


def test_a_pull_request_that_unbalances_the_shards_is_told_from_one_that_inherits_it():
    [new] = stream(*[EVEN] * 4).pull(sharded(9, LOPSIDED)).on_pull(slow_shards.on_pull)
    [old] = stream(*[LOPSIDED] * 4).pull(sharded(9, LOPSIDED)).on_pull(slow_shards.on_pull)
    [alone] = stream().pull(sharded(9, LOPSIDED)).on_pull(slow_shards.on_pull)
    assert (new.first, new.inherited, old.inherited, alone.inherited) == (4, False, True, False)


def test_a_partial_re_run_replaces_only_its_shard():
    stalled = sharded(9, EVEN)
    stalled[0][0].seconds += 600
    history = stream(*[EVEN] * 4).pull(stalled)
    assert history.on_pull(slow_shards.on_pull)
    assert not history.rerun(sharded(10, EVEN)[:1]).on_pull(slow_shards.on_pull)


def plan(runs):
    history = Stream.of(runs).history()
    return plan_shards(history, fit_timings(history))


@pytest.mark.parametrize("workers", [1, 4])
def test_the_plan_deals_every_test_once_and_saves_the_time_over_the_mean(workers):
    balanced = plan(sharded(run, LOPSIDED, workers=workers) for run in range(6))
    assert sorted(name for shard in balanced.shards for name in shard.names) == sorted(TESTS)
    assert [shard.tests_now for shard in balanced.shards] == list(LOPSIDED)
    assert balanced.saving == pytest.approx(400 / workers, rel=0.2)


def test_durations_are_medians_on_a_typical_runner():
    planned = plan(sharded(run, EVEN, (1.6 if run == 5 else 1, 1, 1)) for run in range(6))
    durations = durations_by_id(planned.durations)
    assert durations == pytest.approx({node_id(name): seconds for name, seconds in TESTS.items()}, rel=0.03)


def test_there_is_no_plan_without_shards_or_without_tests():
    assert plan([job(timed(TESTS))]) is None
    assert plan([[job([], shard=number, seconds=100) for number in (1, 2)]]) is None


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("tests.test_a.TestA::test_b", "tests/test_a.py::TestA::test_b"),
        ("tests.unit.test_a.TestA.TestInner::test_b[x.y::z]", "tests/unit/test_a.py::TestA::TestInner::test_b[x.y::z]"),
        ("test_a::test_b[1.5]", "test_a.py::test_b[1.5]"),
        ("Tests.test_a::test_b", "Tests/test_a.py::test_b"),
        ("test_b (tests.test_a.Case)", "tests/test_a.py::Case::test_b"),
        ("test_b (tests.test_a.Case.test_b)", "tests/test_a.py::Case::test_b"),
        ("tests/test_a.py::TestA::test_b", "tests/test_a.py::TestA::test_b"),
        ("test_a.py::test_b", "test_a.py::test_b"),
        ("test_b (__main__.Case)", "test_b (__main__.Case)"),
        ("tests.v1.2.test_v::test_b", "tests/v1.2/test_v.py::test_b"),
        ("tests.Model_test::test_b", "tests/Model_test.py::test_b"),
        ("tests.test_a.legacy_case::test_b", "tests/test_a.py::legacy_case::test_b"),
        ("app.tests.Case::test_b", "app/tests.py::Case::test_b"),
        ("com.acme.WidgetTest::testParses", "com.acme.WidgetTest::testParses"),
        ("widget::tests::test_b", "widget::tests::test_b"),
        ("Suite.Case", "Suite.Case"),
    ],
)
def test_names_become_pytest_node_ids(name, expected):
    assert node_id(name) == expected
