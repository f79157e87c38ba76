"""Phases, bypasses and keys, on the stand-in for torch."""

import pytest

from ingest.schema.cache_keys import KEY, TABLE, tables_in


def both(done):
    for results in (done.from_log, done.from_junit):
        assert results.warnings == []
        yield {test.name.partition("::")[2]: test.to_json() for test in results.measurements}


def test_phases_add_up_and_a_recompile_includes_its_backward(run):
    done = run("""
        import torch
        def nested(*seconds):
            names = ("aot_autograd", "inductor", "inductor_code_gen")
            return {f"{name}_cumulative_compile_time_us": time * 1e6 for name, time in zip(names, seconds)}
        def test_a():
            torch.compile(10, compile_id="0/0", **nested(9, 7, 4))
            torch.compile(2, compile_id="0/1", recompile_reason="a size", **nested(2.5))
            torch.compile(6, compile_id="0/1", is_forward=False, **nested(0, 5, 4))
            torch.compile(0.5, compile_id="0/0", is_runtime=True)
    """)

    for tests in both(done):
        times = {name.removesuffix("_seconds"): value for name, value in tests["test_a"].items() if "_seconds" in name}
        del times["cpu"]
        assert (times.pop("compile"), times.pop("recompile")) == (18.5, 8)
        assert times == {"dynamo": 1, "aot_autograd": 4, "inductor": 3, "codegen": 4.5, "backward": 6}


def test_work_adds_up_over_a_tests_compiles_and_is_absent_where_torch_does_not_tell(run):
    done = run("""
        import torch
        def test_two():
            torch.compile(1, misses=1, kernels=3, graph_node_count=40, guard_count=7)
            torch._inductor.metrics.generated_kernel_count = 0
            torch.compile(1, hits=1, kernels=2, graph_node_count=2, guard_count=1)
        def test_eager(): torch.compile(1, graph_node_count=5, guard_count=0)
        def test_failed(): torch.compile(1)
    """)

    for tests in both(done):
        sizes = {name: [test.get(key) for key in ("graph_nodes", "guards", "kernels")] for name, test in tests.items()}
        assert sizes == {"test_two": [42, 8, 5], "test_eager": [5, 0, None], "test_failed": [None] * 3}
        assert all("cpu_seconds" in test for test in tests.values())


def test_a_bypass_counts_once_however_many_caches_it_passes(run):
    done = run("""
        import torch
        def test_both():
            torch.compile(1, events=[("autograd_cache_bypass", "A pass"), ("fx_graph_cache_bypass", "A pass")])
        def test_autograd():
            torch.compile(1, hits=1, events=[("autograd_cache_bypass", "Unsupported <function f at 0x7f3a>\\nmore")])
        def test_off(): torch.compile(1, events=[("fx_graph_cache_disabled", None)] * 2)
        def test_none(): torch.compile(1, misses=1, events=[("fx_graph_cache_miss", None)])
    """)

    for tests in both(done):
        assert {name: (test["cache_bypasses"], test.get("bypass_reasons")) for name, test in tests.items()} == {
            "test_both": (1, ["A pass"]),
            "test_autograd": (1, ["AOTAutograd: Unsupported <function f>"]),
            "test_off": (2, ["The FX graph cache is switched off"]),
            "test_none": (0, None),
        }


@pytest.mark.parametrize("options", [(), ("-n2",)], ids=["alone", "xdist"])
def test_each_test_has_its_whole_key_as_hashes_and_never_a_value(run, pytester, options):
    source = """
        import pytest, torch
        @pytest.mark.parametrize("n", range(4))
        def test_a(n):
            size = "[sizeb] inductor_config[size]: 32" if n == 2 else "[sizea] inductor_config[size]: 64"
            flag = "[yes] inductor_config[flag]: True" if n != 3 else "[no] inductor_config[flag]: False"
            torch.compile(1, misses=1, key=[f"[graph{n}] gm: SECRET", size, flag])
    """
    done = run(source, *options)

    assert "SECRET" not in done.output + (pytester.path / "junit.xml").read_text()
    for tests in both(done):
        tables = tables_in(tests.values())
        keys = [tables[test[KEY]["settings"]] | test[KEY] for _, test in sorted(tests.items())]
        assert [key["gm"] for key in keys] == ["graph0", "graph1", "graph2", "graph3"]
        assert [key["inductor_config[size]"] for key in keys] == ["sizea", "sizea", "sizeb", "sizea"]
        assert [key.get("inductor_config[flag]", "") for key in keys] == ["yes", "yes", "yes", ""]


def test_keys_stay_bounded_and_the_settings_outlive_their_tests_key(run):
    done = run("""
        import pytest, torch
        @pytest.mark.parametrize("n", range(520))
        def test_a(n): torch.compile(n, hits=1, key=[f"[h{n}] inductor_config[o{k}]: 1" for k in range(60)])
    """)

    for tests in both(done):
        assert {name for name, test in tests.items() if KEY in test} == {f"test_a[{n}]" for n in range(20, 520)}
        assert max(len(test.get(KEY, ())) for test in tests.values()) == 25
        assert [name for name, test in tests.items() if TABLE in test] == ["test_a[0]"]
