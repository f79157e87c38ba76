import pytest

from tests.dashboard.findings.scenarios import TESTS, build, findings, job, load, on_pull, outline, report

pytestmark = pytest.mark.django_db

SUITE = {f"tests/test_app.py::test_{index:02}": 18.0 + index % 5 for index in range(40)}
SMALL = {f"src/file{index:02}x.cpp.o": 10.0 + index % 7 for index in range(32)}
BIG, PARTS = {"gen/ops.cpp.o": 300.0}, {f"gen/ops_{index}.cpp.o": 70.0 for index in range(5)}


def shards(index, first=30, name="test ({}/2)", swapped=False, speeds=(1, 1), **fields):
    """Two shards, of which the first has `first` of the 40 tests."""
    tests = list(SUITE.items())
    halves = [dict(tests[:first]), dict(tests[first:])][:: -1 if swapped else 1]
    return [job(index, halves[shard], name.format(shard + 1), speeds[shard], **fields) for shard in (0, 1)]


def runs(*jobs):
    return [job for run in jobs for job in run]


@pytest.mark.parametrize("name", ["test (default, {}, 2, linux.2xlarge)", "test {}/2", "unit tests, shard {}"])
def test_shards_are_recognised_by_name_and_the_slow_one_costs_its_time_over_the_mean(name):
    load(runs(*(shards(index, name=name) for index in range(5))))
    [slow] = findings()
    assert (slow["type"], slow["job"]) == ("slow-shard", name.format(1))
    assert slow["seconds_lost"] == pytest.approx(200, rel=0.1)


@pytest.mark.parametrize("versions", [("3.11", "3.13"), ("1", "2"), ("18", "20")])
def test_a_version_matrix_is_not_taken_for_shards(versions):
    load(
        job(index, TESTS, f"test ({v})", speed) for index in range(5) for v, speed in zip(versions, (1, 3), strict=True)
    )
    assert outline() == []


def test_a_slow_runner_or_two_uneven_runs_make_no_slow_shard():
    history = [shards(index, 20, speeds=(2.2 if 8 <= index < 10 else 1, 1)) for index in range(14)]
    load(runs(*history, shards(14), shards(15), shards(16, 20, speeds=(2.2, 1), **on_pull(1, 13))))
    assert outline() == outline(1) == []


def test_tests_are_followed_between_shards_and_a_rebalancing_closes_the_finding():
    load(runs(*(shards(index, 30 if index < 10 else 20, swapped=index >= 5) for index in range(16))))
    assert outline() == [("slow-shard", 0, "closed")]


def test_one_uneven_run_is_enough_on_a_pull_request():
    load(runs(*(shards(index, 20) for index in range(5)), shards(5, **on_pull(1, 4))))
    assert [found["type"] for found in findings(1)] == ["slow-shard"]


def test_more_shards_for_the_same_tests_are_no_improvement():
    def dealt(index, count):
        tests = list(SUITE.items())
        return [job(index, dict(tests[shard::count]), f"test ({shard + 1}/{count})") for shard in range(count)]

    load(runs(*(dealt(index, 2 if index < 8 else 4) for index in range(14))))
    assert outline() == []


def test_a_bottleneck_says_what_splitting_saves_and_into_how_many_parts():
    load(build(index, BIG | SMALL) for index in range(5))
    [found] = findings()
    assert (found["type"], found["names"]) == ("bottleneck", list(BIG))
    assert found["seconds_lost"] == pytest.approx(210, rel=0.1)
    assert "4 parts" in found["summary"]


def test_a_serial_build_has_no_bottleneck():
    load(build(index, BIG | SMALL, cores=1) for index in range(5))
    assert outline() == []


def test_a_split_is_an_improvement_on_its_pull_request_and_then_closes_the_bottleneck():
    load([*(build(index, BIG | SMALL) for index in range(8)), build(8, PARTS | SMALL, **on_pull(1, 7))])
    assert report(1)["verdict"] == "improvement"
    load(build(index, PARTS | SMALL) for index in range(8, 13))
    assert [found[:2] for found in outline()] == [("bottleneck", 0), ("improvement", 8)]
    assert findings()[0]["state"] == "closed"


def test_a_pull_request_inherits_main_s_bottleneck_without_blame():
    load([*(build(index, BIG | SMALL) for index in range(5)), build(5, BIG | SMALL, **on_pull(1, 4))])
    told = report(1)
    assert told["verdict"] == "neutral"
    assert [(found["type"], found["inherited"]) for found in told["findings"]] == [("bottleneck", True)]
