"""What findings say of phases, bypasses and keys, through `load`, `report` and the pages."""

import pytest

from dashboard.models import Finding
from tests.support.builders import REPO, job, load, pull_job
from tests.support.visitor import Visitor

pytestmark = pytest.mark.django_db

RUNS = 12
SETTINGS = {"torch_version": "t1", "inductor_config[max_fusion_size]": "m1", "inductor_config[tiling]": "on"}
COLD = {"dynamo_seconds": 8, "aot_autograd_seconds": 2, "inductor_seconds": 10, "codegen_seconds": 40}
WARM = COLD | {"inductor_seconds": 0, "codegen_seconds": 0}


def compiled(phases, hits=0, misses=0, **more):
    total = sum(phases.values())
    return {"seconds": total + 1, "compile_seconds": total, "cache_hits": hits, "cache_misses": misses} | phases | more


def suite(each, settings=SETTINGS, **parts):
    name = {"settings": str(sorted(settings.items()))}
    rows = [
        {"name": f"tests/test_a.py::test_{n}", "outcome": "passed", "cache_key": name | {"gm": f"g{n}"} | parts} | each
        for n in range(8)
    ]
    rows[-1]["cache_key_settings"] = name | settings
    caches = [{"tool": "actions/cache", "state": "hit", "key": "inductor-1", "restored_key": "inductor-1"}]
    return {"measurements": rows, "caches": caches, "seconds": sum(row["seconds"] for row in rows) + 30}


HITTING, MISSING = compiled(WARM, hits=2), compiled(COLD, misses=2)


@pytest.fixture
def report(command):
    def report(head):
        load([*(job(index) | suite(HITTING) for index in range(RUNS)), pull_job(7, RUNS - 1) | head])
        return command("report", REPO, "--pull", 7)

    return report


@pytest.mark.parametrize(
    ("head", "told"),
    [
        (suite(MISSING, SETTINGS | {"inductor_config[max_fusion_size]": "m2"}), "`inductor_config[max_fusion_size]`"),
        (suite(MISSING, **{"inductor_config[tiling]": ""}), "`inductor_config[tiling]`"),
        (suite(MISSING, gm="new", example_inputs="new"), "the graph"),
        (suite(MISSING, example_inputs="new"), "the input shapes or types"),
        (suite(MISSING, {"torch_version": "t2", "inductor_config[new]": "x"}), "the torch version"),
    ],
    ids=["option", "option of each test", "graph", "shapes", "torch"],
)
def test_a_miss_names_the_part_of_the_key_that_changed(report, head, told):
    assert f"In Inductor's key, {told} changed for 8 tests." in report(head)


def test_a_miss_with_the_same_key_says_so(report):
    assert "Inductor's key did not change in 8 tests" in report(suite(MISSING))


def test_a_bypass_is_told_with_its_reason_and_remedy(report, admin_client):
    reason = "Unsupported post grad custom pass"
    text = report(suite(compiled(COLD, cache_bypasses=2, bypass_reasons=[reason], cache_key=None)))

    assert f"The cache is bypassed for 16 graphs in 8 tests: {reason}." in text
    assert "CustomGraphPass" in text
    assert "Code generation" not in text
    finding = Visitor(admin_client).page(f"findings/{Finding.objects.get().pk}/")
    assert finding.rows("Inside the compile") == [[reason, "8"]]


def test_a_regression_names_the_phase_that_grew_warm_for_warm(command, admin_client):
    """The first run of the changed graph misses, and so spends most of its time on code generation."""
    jobs = [job(index) | suite(HITTING) for index in range(2 * RUNS)]
    jobs[RUNS]["measurements"][0] |= compiled(COLD | {"dynamo_seconds": 20}, misses=2)
    for each in jobs[RUNS + 1 :]:
        each["measurements"][0] |= compiled(WARM | {"dynamo_seconds": 20}, hits=2)
    load(jobs)
    (finding,) = command("findings", REPO, "--json")

    assert finding["summary"].endswith("Dynamo takes 12.0 s more (8.0 s → 20.0 s).")
    assert "more Python to trace" in finding["advice"]
    visitor = Visitor(admin_client)
    page = visitor.page(f"findings/{finding['id']}/")
    assert ["Dynamo", "8.0 s", "20.0 s", "+12.0 s"] in page.rows("Inside the compile")
    bars = next(each["data"] for each in visitor.page(page.link("test_0")).figures if each["data"][0]["type"] == "bar")
    assert {bar["name"]: bar["y"][RUNS] for bar in bars} == {
        "Dynamo": 20, "AOTAutograd": 2, "Inductor": 10, "Code generation": 40,
    }  # fmt: skip


def test_no_phase_is_blamed_for_time_spent_outside_the_compiler(command):
    jobs = [job(index) | suite(compiled(COLD) | {"compile_seconds": None}) for index in range(2 * RUNS)]
    for each in jobs[RUNS:]:
        each["measurements"][0] |= {"seconds": 120, "dynamo_seconds": 9}
    load(jobs)
    (finding,) = command("findings", REPO, "--json")

    assert "Dynamo" not in finding["summary"]


@pytest.mark.parametrize(
    ("gained", "title"),
    [
        (["recompiles"], "Recompiles"),
        (["graph_breaks"], "Graph breaks"),
        (["recompiles", "graph_breaks"], "Graph breaks and recompiles"),
    ],
)
def test_recompiles_are_called_recompiles(command, admin_client, gained, title):
    clean = HITTING | {"recompiles": 0, "graph_breaks": 0}
    head = pull_job(7, RUNS - 1) | suite(clean)
    head["measurements"][0] |= dict.fromkeys(gained, 2)
    load([*(job(index) | suite(clean) for index in range(RUNS)), head])
    (finding,) = command("findings", REPO, "--json")

    assert (finding["type"], finding["title"]) == ("graph-breaks", title)
    assert f"New {title.lower()} in 1 test" in command("report", REPO, "--pull", 7)
    assert Visitor(admin_client).page(f"findings/{finding['id']}/").texts("//h1") == [f"{title} in test"]
