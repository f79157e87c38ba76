import pytest

SUITE = r"""
    import pytest, torch

    @pytest.fixture
    def compiling_fixture():
        torch.compile(1, misses=1)
        yield
        torch.compile(0.5, hits=2)

    def test_plain(): pass

    def test_fixture(compiling_fixture):
        torch.compile(2, misses=1)

    def test_breaks():
        twice = [("Unsupported print\n  Hint: don't", __file__, 7)] * 2
        torch.compile(1, breaks=twice)
        torch._dynamo.utils.graph_break_reasons.clear()
        torch.compile(1, breaks=[("generic_jump TensorVariable()", "/env/site-packages/lib/net.py", 3)])
        torch.compile(1, fail_type="Unsupported", fail_reason="In a loop",
                      fail_user_frame_filename=__file__, fail_user_frame_lineno=9)

    def test_recompiles():
        torch.compile(1, recompile_reason="4/0: size mismatch")
        torch.compile(0, recompile_reason="4/1: size mismatch", fail_type="Unsupported",
                      fail_reason="Dynamo recompile limit exceeded")
"""


def figures(test):
    return test.compile_seconds, test.cache_hits, test.cache_misses, test.graph_breaks, test.recompiles


@pytest.mark.parametrize("options", [(), ("-n2",)], ids=["alone", "xdist"])
def test_the_log_and_junit_both_carry_every_figure(run, options):
    done = run(SUITE, *options)

    for results in (done.from_log, done.from_junit):
        tests = {test.name.partition("::")[2]: test for test in results.measurements}
        assert {name: figures(test) for name, test in tests.items()} == {
            "test_plain": (0, 0, 0, 0, 0),
            "test_fixture": (3.5, 2, 2, 0, 0),
            "test_breaks": (3, 0, 0, 3, 0),
            "test_recompiles": (1, 0, 0, 0, 2),
        }
        assert tests["test_breaks"].details["break_reasons"] == [
            {"reason": "Unsupported print", "file": "test_it.py", "line": 7},
            {"reason": "Data-dependent branching", "file": "lib/net.py", "line": 3},
            {"reason": "In a loop", "file": "test_it.py", "line": 9},
        ]
        assert tests["test_recompiles"].details["recompile_reasons"] == ["size mismatch"]
        assert tests["test_fixture"].details["startup"] is True
        assert results.environment["torch"] == "2.13.0+stand-in"
        assert results.environment["vector_isa"] == "Z VECTOR"
        assert {"python", "cpu"} <= results.environment.keys()
        assert results.warnings == []


def test_start_up_is_marked_where_dynamo_and_inductor_each_first_ran(run):
    done = run("""
        import torch
        def test_eager(): torch.compile(1)
        def test_eager_again(): torch.compile(1)
        def test_inductor(): torch.compile(1, misses=1)
        def test_inductor_again(): torch.compile(1, hits=1)
    """)

    assert {name for name, test in done.tests.items() if test.details} == {"test_eager", "test_inductor"}


def test_a_compile_during_collection_belongs_to_no_test(run):
    done = run("import torch; torch.compile(9, misses=1)\ndef test_a(): torch.compile(1, misses=1)")

    assert figures(done.tests["test_a"]) == (1, 0, 1, 0, 0)
    assert done.tests["test_a"].details is None


def test_without_torch_in_use_it_is_not_imported_and_only_durations_are_reported(run):
    done = run("import sys, time\ndef test_a(): time.sleep(0.02); assert 'torch' not in sys.modules")

    assert done.status == 0
    for results in (done.from_log, done.from_junit):
        assert figures(results.measurements[0]) == (None,) * 5
        assert results.measurements[0].seconds >= 0.02


def test_dynamo_is_loaded_by_the_test_and_keeps_its_own_loader(run):
    done = run("""
        import sys, torch
        def test_a():
            assert "torch._dynamo" not in sys.modules
            assert torch.compile(1).duration_us == 1_000_000
            utils = torch._dynamo.utils
            assert type(utils.__loader__) is type(utils.__spec__.loader) is type(torch.__loader__)
    """)

    assert (done.status, done.tests["test_a"].compile_seconds) == (0, 1)


@pytest.mark.parametrize(
    ("utils", "options", "ci"),
    [
        ("", (), "true"),
        ("", ("-n2",), ""),
        ("class CompilationMetrics:\n duration_us = 'soon'\n create = classmethod(lambda cls: cls())", (), "true"),
    ],
    ids=["no records", "no records, xdist, locally", "odd records"],
)
def test_an_unknown_torch_warns_once_and_fails_nothing(run, pytester, utils, options, ci):
    (pytester.path / "torch/_dynamo/utils.py").write_text(utils)
    source = """
        import pytest, torch._dynamo.utils as utils
        @pytest.mark.parametrize("n", range(4))
        def test_a(n):
            if hasattr(utils, "CompilationMetrics"): utils.CompilationMetrics.create()
    """
    done = run(source, "-Werror::UserWarning", *options, ci=ci)

    assert done.status == 0
    assert done.output.count("the internals of torch 2.13.0+stand-in are not known") == 1
    assert [(test.seconds is None, test.compile_seconds) for test in done.from_junit.measurements] == [
        (False, None)
    ] * 4


def test_a_torch_whose_lookups_cannot_be_seen_still_gives_the_rest(run, pytester):
    (pytester.path / "torch/_inductor/codecache.py").write_text("class FxGraphCache: pass")
    done = run("import torch\ndef test_a(): torch.compile(2)")

    assert figures(done.tests["test_a"]) == (2, None, None, 0, 0)
    assert "cache_hits, cache_misses cannot be measured" in done.from_log.warnings[0]


def test_a_test_may_record_figures_of_its_own(run):
    done = run("""
        import torch
        def test_own(record_property): record_property("compile_seconds", 7.5)
        def test_nonsense(record_property):
            for name in ("compile_seconds", "break_reasons", "recompile_reasons"): record_property(name, object())
            record_property("cache_hits", float("nan"))
    """)

    assert done.status == 0
    assert done.tests["test_own"].compile_seconds == done.from_junit.measurements[0].compile_seconds == 7.5
    assert figures(done.tests["test_nonsense"]) == (None, None, 0, 0, 0)
