"""Only what was recorded, or what the job shows every few runs, excuses a slowdown."""

import random

import pytest

from dashboard.analysis.compare import draft_comparison
from dashboard.analysis.model.context import Context
from dashboard.analysis.pull.weighing import weigh
from ingest.schema.results import Measurement
from tests.dashboard.analysis.small_streams import Stream, build, jitter, job, names
from tests.dashboard.analysis.suites import TESTS, calm, compared, compiled, hosted, run, scaled, steps

RANK = {"improvement": 0, "neutral": 1, "inconclusive": 2, "regression": 3}


@pytest.mark.parametrize(
    ("blips", "verdict"),
    [({10}, "regression"), ({10, 55}, "inconclusive"), ({5, 30, 55, 80}, "inconclusive"), (range(3, 95, 6), "neutral")],
)
def test_rare_blips_do_not_blind_a_test_and_everyday_ones_are_its_noise(blips, verdict):
    base = [run(index, scaled(test_10=2.3 if index in blips else 1)) for index in range(100)]
    assert compared(base, run("head", scaled(test_10=2.4))).verdict == verdict


@pytest.mark.parametrize("slowed", [{"test_19": 1.6}, {"test_10": 9}])
def test_one_tests_rare_spikes_hide_no_slowdown_in_another_nor_a_greater_one_in_itself(slowed):
    base = [run(index, scaled(test_10=3 if index % 25 == 5 else 1)) for index in range(100)]
    assert compared(base, run("head", scaled(**slowed))).verdict == "regression"


def test_a_time_that_looks_like_a_rebuild_is_left_open_without_a_counter():
    base = [compiled(index, TESTS if index == 3 else [], counters=False) for index in range(20)]
    comparison = compared(base, compiled("head", ["test_19"], counters=False))
    assert (comparison.verdict, [doubt.kind for doubt in comparison.doubts]) == ("inconclusive", ["may be rebuilt"])


@pytest.mark.parametrize("counters", [True, False])
@pytest.mark.parametrize(("factor", "verdict"), [(1, "neutral"), (2, "regression")])
def test_running_the_base_cold_settles_what_it_was_said_to_settle(counters, factor, verdict):
    base = Stream.of(compiled(index, counters=counters) for index in range(12))
    cold = compiled("head", TESTS, scaled(test_19=factor), counters)
    assert compared([compiled(index, counters=counters) for index in range(12)], cold).doubts[0].kind == "no cold run"
    base.rerun(compiled("again", TESTS, counters=counters)).pull(cold)
    assert weigh([draft_comparison(base.history(), base.head, Context())])[0].verdict == verdict


@pytest.mark.parametrize(("still", "verdict"), [(8, "regression"), (3, "regression"), (0, "inconclusive")])
def test_a_few_files_that_stood_still_show_that_it_was_not_the_runner(still, verdict):
    host = {f"host{index}.cpp.o": 9.0 + index for index in range(still)}
    kernels = {f"kernel{index}.cu.o": 40.0 + index for index in range(50)}
    wide = {name: 2.5 * seconds for name, seconds in kernels.items()}
    comparison = compared(
        [build(jitter(kernels | host, at), 4) for at in range(12)], build(jitter(wide | host, "head"), 4)
    )
    assert comparison.verdict == verdict
    assert not {name for event in comparison.events for name in names(event)} & host.keys()


def test_a_rebuild_does_not_excuse_another_step():
    def at(seed, rebuilt=(), docs=100.0):
        facts, rows = compiled(seed, rebuilt)
        testing = sum(row.seconds for row in rows)
        facts.seconds = testing + docs
        return facts, [
            *rows,
            Measurement("step", "Test", "passed", testing),
            Measurement("step", "Docs", "passed", docs),
        ]

    base = [at(index, list(TESTS)[:8] if index in (2, 9) else ()) for index in range(20)]
    assert compared(base, at("head", list(TESTS)[:8])).verdict == "neutral"
    comparison = compared(base, at("head", list(TESTS)[:8], docs=700.0))
    assert (comparison.verdict, [names(doubt.event) for doubt in comparison.doubts]) == ("inconclusive", [["Docs"]])


@pytest.mark.parametrize(("runs", "verdict"), [(30, "regression"), (5, "neutral")])
def test_a_quiet_jobs_own_history_sets_how_little_it_can_show(runs, verdict):
    base = [job([], seconds=600 + index % 5 * 4) for index in range(runs)]
    assert compared(base, job([], seconds=730)).verdict == verdict


def random_base(rng, sort):
    runners, noise = rng.choice([calm, hosted]), rng.choice([0.02, 0.15])

    def at(seed, seconds):
        if sort == "steps":
            return steps(seed, {"Build": seconds["test_10"] * 10 * random.Random(str(seed)).lognormvariate(0, noise)})
        return (
            compiled(seed, seconds=seconds, counters=sort == "counters")
            if sort != "tests"
            else run(seed, seconds, runners)
        )

    def blip():
        return scaled(**{rng.choice(["test_10", "test_03"]): rng.uniform(1.3, 3)}) if rng.random() < 0.05 else TESTS

    cold = [compiled("cold", TESTS, counters=sort == "counters")] * (sort in ("counters", "no counters"))
    return cold + [at((rng.random(), index), blip()) for index in range(rng.randint(3, 40))], at


@pytest.mark.parametrize("sort", ["tests", "steps", "counters", "no counters"])
@pytest.mark.parametrize("seed", range(6))
def test_a_slower_item_never_improves_the_verdict(sort, seed):
    base, at = random_base(random.Random(seed), sort)
    ranks = [RANK[compared(base, at("head", scaled(test_10=f))).verdict] for f in (0.4, 1, 1.2, 1.6, 2.5, 5, 8, 12, 30)]
    if sort == "no counters":  # just as long as a cold compile, it may be one: that is left open, and never passes
        ranks = [min(rank, RANK["inconclusive"]) for rank in ranks]
    assert ranks == sorted(ranks)


@pytest.mark.parametrize("sort", ["tests", "steps"])
@pytest.mark.parametrize("seed", range(10))
def test_other_pull_requests_never_turn_a_slowdown_into_a_gain(sort, seed):
    rng = random.Random(seed)
    base, at = random_base(rng, sort)
    stream, alike = Stream.of(base), rng.uniform(2, 6)
    for number in range(rng.randint(5, 12)):
        factor = alike if seed % 2 else rng.uniform(0.2, 6)
        stream.add(at(number, scaled(test_10=factor)), pull=100 + number, accepted=rng.random() < 0.9)
    history = stream.pull(at("head", scaled(test_10=rng.uniform(1.05, 3)))).history()
    own, others = (
        history.take_points([*range(len(base)), stream.head]),
        history.take_points(range(len(base), stream.head)),
    )
    alone, among = (weigh([draft_comparison(own, len(base), Context(), peers)])[0] for peers in (None, others))
    assert among.verdict != "improvement" or alone.verdict == "improvement"


@pytest.mark.parametrize(("waiting", "verdict"), [(0, "neutral"), (400, "inconclusive")])
def test_new_tests_excuse_their_own_time_and_no_more(waiting, verdict):
    base = [run(index) for index in range(20)]
    head = run("head", TESTS | {"test_new": 500.0})
    for facts, rows in (*base, head):
        facts.seconds = sum(row.seconds for row in rows) + 30
    head[0].seconds += waiting
    assert compared(base, head).verdict == verdict
