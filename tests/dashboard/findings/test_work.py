"""Where the compiler's work was measured, it decides, whatever the clock says."""

import random

import pytest

from tests.support.builders import REPO, job, load, pull_job

pytestmark = pytest.mark.django_db

MB = 2**20
UNITS = {f"src/u{index}.cpp.o": 4.0 + index for index in range(6)}


def build(compiled, seed=0, clock=1.0, cpu=1.0, memory=1.0, flags="-O2"):
    """`compiled` gives each missed unit's factor of CPU time. The others are hits."""
    rng, rows = random.Random(seed), []
    for name, seconds in UNITS.items():
        row = {"kind": "unit", "name": name, "seconds": 0.02, "cache_hits": 1, "cache_misses": 0}
        if name in compiled:
            took = seconds * compiled[name] * cpu * rng.uniform(0.9, 1.1)
            size = (100 + 10 * seconds) * MB * (memory if compiled[name] != 1 else 1)
            row |= {"seconds": took * clock, "cpu_seconds": took, "peak_memory_bytes": round(size), "flags": flags}
            row |= {"cache_hits": 0, "cache_misses": 1}
        rows.append(row)
    return {"name": "build", "measurements": rows}, sum(row["seconds"] for row in rows) + 20


def every(factor=1):
    return dict.fromkeys(UNITS, factor)


def on_main(*builds):
    return [job(index, **fields) | {"seconds": wall} for index, (fields, wall) in enumerate(builds)]


def judged(command, head):
    load([*on_main(build(every()), *[build({})] * 5), pull_job(1, 5, **head[0]) | {"seconds": head[1]}])
    return command("report", REPO, "--pull", 1, "--json")


@pytest.mark.parametrize(
    ("head", "verdict"),
    [
        (build(every(), 1, clock=5, cpu=1.4), "neutral"),
        (build(every() | {"src/u0.cpp.o": 2}, 1, cpu=1.4), "regression"),
        (build({"src/u0.cpp.o": 7}, 1, clock=0.5), "regression"),
        (build({"src/u0.cpp.o": 2.3}, 1), "inconclusive"),
        (build(every(3), 1), "regression"),
        (build(every(1.4), 1, clock=0.3, memory=1.1), "regression"),
        (build(every(0.7), 1, clock=5, memory=0.92), "improvement"),
    ],
    ids=[
        "busy rebuild",
        "loop among others",
        "lone loop",
        "maybe a loop",
        "loop in a header",
        "quick runner",
        "clean-up",
    ],
)
def test_work_has_the_last_word(command, head, verdict):
    assert judged(command, head)["verdict"] == verdict


def test_changed_flags_are_named_with_the_cold_builds_cost(command):
    report = judged(command, build(every(1.6), 1, memory=1.1, flags="-O3"))
    [slower] = [finding for finding in report["findings"] if finding["type"] == "regression"]
    assert "The flags changed in 6 units: -O2 → -O3." in slower["summary"]
    assert report["notes"][0].startswith("The cost of a cold build rose ")
    assert "per uncached run" in command("report", REPO, "--pull", 1).partition("\n")[0]


def test_advice_that_two_findings_share_is_given_once(command):
    report = judged(command, build(every(1.6), 1, memory=1.5, flags="-O3"))
    advice = {finding["type"]: finding["advice"] for finding in report["findings"]}
    assert advice["regression"] == advice["memory"]
    assert command("report", REPO, "--pull", 1).count(advice["memory"]) == 1


def test_a_usual_rebuild_is_put_down_to_the_cache(command):
    rebuild, cached = build(every()), build({})
    load([*on_main(*[rebuild, cached, cached, cached] * 3), pull_job(1, 11, **rebuild[0]) | {"seconds": rebuild[1]}])
    assert "longer, because the cache was cold" in command("report", REPO, "--pull", 1).partition("\n")[0]


@pytest.mark.parametrize(("seconds", "cost"), [(10, 0), (30, 10)])
def test_the_codes_part_of_a_graph_break_is_what_the_finding_costs(command, seconds, cost):
    def model(seconds, breaks):
        return [{"kind": "test", "name": "test_vit", "outcome": "passed", "seconds": seconds, "graph_breaks": breaks}]

    load(
        [*(job(index, measurements=model(20, 0)) for index in range(6)), pull_job(1, 5, measurements=model(seconds, 2))]
    )
    assert command("report", REPO, "--pull", 1, "--json")["breakdown"]["code"] == cost


def test_a_gate_can_fail_on_memory(command):
    judged(command, build(every(1.01), 1, memory=1.5))
    with pytest.raises(SystemExit):
        command("report", REPO, "--pull", 1, "--fail-on", "memory")


@pytest.mark.parametrize(("nodes", "verdict"), [(410, "neutral"), (1650, "regression")])
def test_a_graph_is_judged_by_its_size_with_no_cold_run_to_go_by(command, nodes, verdict):
    def model(seconds, size, hit):
        figures = {"compile_seconds": seconds, "cpu_seconds": seconds, "cache_hits": hit, "cache_misses": 1 - hit}
        return [
            {"kind": "test", "name": "test_vit", "outcome": "passed", "seconds": seconds + 1, "graph_nodes": size}
            | figures
        ]

    load(
        [
            *(job(index, measurements=model(2, 410, 1)) for index in range(6)),
            pull_job(1, 5, measurements=model(40, nodes, 0)),
        ]
    )
    assert command("report", REPO, "--pull", 1, "--json")["verdict"] == verdict
    assert ("The graph grew from 410 to 1,650 nodes." in command("report", REPO, "--pull", 1)) == (nodes > 410)


def test_the_cold_build_cost_moves_only_when_the_work_does(command, visitor):
    heavy = build({"src/u1.cpp.o": 3}, 7, memory=1.4)
    quiet = [build({}), build(every(), 2, clock=3), build({"src/u5.cpp.o": 1}, 3), build({})]
    repository = load(on_main(build(every()), *quiet, heavy, *[build({})] * 6))
    page = visitor.page(f"jobs/{repository.streams.get().pk}/")
    [costs] = [trace["y"] for trace in page.figures[0]["data"] if trace.get("name") == "Cold build cost"]
    assert (len(set(costs[:5])), len(set(costs[5:]))) == (1, 1)
    assert costs[5] - costs[0] == pytest.approx(11, abs=3)
    overview = visitor.page("")
    assert overview.rows("Slowest items")[0][0].startswith("src/u1.cpp")
    assert overview.stat("Cold build cost")

    # It is paid for in the runs that compile that file, which are a quarter of all.
    [finding] = [found for found in command("findings", REPO, "--json") if found["type"] == "regression"]
    assert finding["paid_share"] == pytest.approx(0.25, abs=0.01)
