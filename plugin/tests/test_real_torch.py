import pytest

from tests.support.real_compilers import FIXTURES, parse, run_suite, total

PHASES = [f"{name}_seconds" for name in ("dynamo", "aot_autograd", "inductor", "codegen", "backward")]
SIZES = ("graph_nodes", "guards", "kernels")


@pytest.fixture(scope="module")
def logs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("torch")
    for name in ("cold", "warm"):
        (folder / f"{name}.log").write_text(run_suite(folder, "models"))
    return folder


def test_the_log_alone_shows_the_cache_at_work(logs):
    (cold, environment), (warm, _) = parse(logs / "cold.log"), parse(logs / "warm.log")

    assert (total(cold, "cache_hits"), total(cold, "cache_misses")) == (1, 11)
    assert (total(warm, "cache_hits"), total(warm, "cache_misses")) == (12, 0)
    assert cold["test_backward"]["cache_misses"] == warm["test_backward"]["cache_hits"] == 2
    assert total(warm, "compile_seconds") < total(cold, "compile_seconds")
    assert environment["torch"].startswith("2.13.0")
    assert {"python", "cpu", "vector_isa"} <= environment.keys()


def test_each_test_has_its_own_compile_seconds(logs):
    tests, _ = parse(logs / "cold.log")

    assert tests.pop("test_no_compile")["compile_seconds"] == 0
    assert len(tests) == 9
    assert all(0 < test["compile_seconds"] <= test["seconds"] for test in tests.values())
    assert tests["test_backward"]["compile_seconds"] > 0.8 * tests["test_backward"]["seconds"]
    for test in tests.values():
        assert sum(test[phase] for phase in PHASES) == pytest.approx(test["compile_seconds"], abs=0.003)
    assert tests["test_backward"]["backward_seconds"] > 0 == tests["test_graph_break"]["backward_seconds"]
    assert max(PHASES, key=lambda phase: total(tests, phase)) == "codegen_seconds"
    assert [name for name, test in tests.items() if test.get("startup")] == ["test_compiled_model[mlp]"]


def test_the_size_of_the_work_is_the_same_cold_and_warm(logs):
    cold, warm = (
        {name: [test.get(size) for size in SIZES] for name, test in parse(logs / log)[0].items()}
        for log in ("cold.log", "warm.log")
    )

    assert cold == warm
    assert cold.pop("test_no_compile") == cold.pop("test_fullgraph[branchy]") == [None] * 3
    assert all(map(all, cold.values()))
    assert cold["test_graph_break"][2] == 2


def test_cpu_time_includes_the_cpp_compiler(logs):
    (cold, _), (warm, _) = parse(logs / "cold.log"), parse(logs / "warm.log")

    assert "cpu_seconds" not in cold["test_no_compile"]
    assert cold["test_graph_break"]["cpu_seconds"] > 4 * warm["test_graph_break"]["cpu_seconds"] > 0


def test_cpu_time_includes_inductors_workers_and_leaves_out_waiting(tmp_path):
    (tmp_path / "log").write_text(run_suite(tmp_path, "workers", TORCHINDUCTOR_COMPILE_THREADS="2"))
    tests, _ = parse(tmp_path / "log")

    assert tests["test_in_a_worker"]["cpu_seconds"] > 0.95
    assert tests["test_waiting"]["cpu_seconds"] < 0.5 < tests["test_waiting"]["compile_seconds"]
    assert "kernels" not in tests["test_waiting"]


@pytest.mark.parametrize("log", ["cold.log", "warm.log"])
def test_breaks_and_recompiles_come_with_their_reasons(logs, log):
    tests, _ = parse(logs / log)
    source = (FIXTURES / "models_suite.py").read_text().splitlines()
    (printing,), (branching,) = (
        tests[name]["break_reasons"] for name in ("test_graph_break", "test_fullgraph[branchy]")
    )

    assert (total(tests, "graph_breaks"), total(tests, "recompiles")) == (2, 1)
    assert printing["file"] == branching["file"] == "tests/test_models.py"
    assert "print(" in source[printing["line"] - 1]
    assert "if x.sum()" in source[branching["line"] - 1]
    assert branching["reason"] == "Data-dependent branching"
    assert "size mismatch" in tests["test_recompile_on_new_shape"]["recompile_reasons"][0]


def test_xdist_workers_bring_their_figures_and_environment_to_junit(logs):
    run_suite(logs, "models", "-n2", "--junitxml=junit.xml")
    tests, environment = parse(logs / "junit.xml")

    assert (total(tests, "cache_hits"), total(tests, "cache_misses")) == (12, 0)
    assert environment == parse(logs / "warm.log")[1]


def test_dynamo_counts_the_same_frames_with_and_without_the_plugin(tmp_path):
    outputs = [run_suite(tmp_path, "dynamo_counters", "-s", *options) for options in ([], ["-p", "no:compilewatch"])]
    watched, alone = (next(line for line in output.splitlines() if line.startswith("frames:")) for output in outputs)

    assert watched == alone
