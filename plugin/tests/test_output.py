import xml.etree.ElementTree as ET

import pytest

ODD_IDS = ['a "b" \\c', "x\n::error::y", "##[error]z", "###vso[task]", "é 漢", "\x1b[31mred", "a] PASSED", "k=v hits=9"]


def test_each_outcome_is_reported_as_pytest_names_it(run):
    done = run("""
        import pytest
        @pytest.fixture
        def bad_setup(): raise OSError
        @pytest.fixture
        def bad_teardown():
            yield
            raise OSError
        def test_passed(): pass
        def test_failed(bad_teardown): assert False
        def test_error_before(bad_setup): pass
        def test_error_after(bad_teardown): pass
        @pytest.mark.skip
        def test_skipped(): pass
        @pytest.mark.xfail
        def test_xfailed(): assert False
        @pytest.mark.xfail
        def test_xpassed(): pass
    """)

    assert len(done.from_log.measurements) == 7
    assert all(test.outcome == name.split("_")[1] for name, test in done.tests.items())


def test_a_crashed_worker_costs_only_its_test(run):
    done = run("import os, torch\ndef test_crash(): os._exit(1)\ndef test_b(): torch.compile(1)", "-n2")

    assert (done.tests["test_crash"].outcome, done.tests["test_crash"].compile_seconds) == ("failed", None)
    assert done.tests["test_b"].compile_seconds == 1


def test_the_block_lists_all_that_compiled_then_the_slowest_and_the_failed(run):
    source = """
        import pytest, time, torch
        @pytest.mark.parametrize("n", range(30))
        def test_compiled(n): torch.compile(0, hits=1)
        @pytest.mark.parametrize("n", range(30))
        def test_other(n): time.sleep(0.25 if n == 17 else 0)
        def test_failed(): assert False
    """
    done = run(source, "--compilewatch-slowest=1", "--tb=no")

    assert done.tests.keys() == {f"test_compiled[{n}]" for n in range(30)} | {"test_other[17]", "test_failed"}
    assert done.block[-1] == "compilewatch: end listed=32 omitted=29"


@pytest.mark.parametrize("options", [["-v"], ["-q"], ["-qq", "--no-summary"], ["-s", "--color=yes"]], ids=" ".join)
def test_the_block_is_whole_at_any_verbosity_and_each_test_counts_once(run, options):
    done = run("import torch\ndef test_a(): print(end='x'); torch.compile(1)\ndef test_b(): pass", *options)

    assert (done.block[0], done.block[-1]) == ("compilewatch: begin version=1", "compilewatch: end listed=2 omitted=0")
    assert [test.compile_seconds for test in done.from_log.measurements] == [1, 0]
    assert done.from_log.warnings == []


@pytest.mark.parametrize("ci", ["true", ""], ids=["block", "table"])
def test_odd_names_survive_and_none_acts_as_a_workflow_command(run, pytester, ci):
    pytester.makeini("[pytest]\ndisable_test_id_escaping_and_forfeit_all_rights_to_community_support = true")
    source = f"""
        import pytest, torch
        @pytest.mark.parametrize("text", {ODD_IDS!a})
        def test_a(text): torch.compile(1, breaks=[(text, text, 1)], recompile_reason=text)
    """
    done = run(source, "-q", ci=ci)

    assert "##" not in done.output
    assert not any(line.lstrip().startswith("::") for line in done.output.splitlines())
    if ci:
        assert done.tests.keys() == {f"test_a[{text}]" for text in ODD_IDS}
        assert {(test.cache_hits, test.graph_breaks) for test in done.tests.values()} == {(0, 1)}
    else:
        assert done.output.count("test_it.py::test_a[") == len(ODD_IDS)


def test_locally_it_prints_the_slowest_compiles_and_no_block(run):
    source = "import pytest, torch\n@pytest.mark.parametrize('n', range(13))\ndef test_a(n): torch.compile(n, hits=1)"
    done = run(source, ci="false")

    table = done.output.partition("slowest compiles")[2].splitlines()[1:-1]
    assert done.block == []
    assert table[0].split() == ["compile", "hits", "misses", "breaks", "recompiles", "test"]
    assert table[1].split() == ["12.00s", "1", "0", "0", "0", "test_it.py::test_a[12]"]
    assert table[11].split()[:2] == ["78.00s", "13"]


def test_locally_it_is_silent_when_nothing_compiled(run):
    done = run("import torch\ndef test_a(): pass", ci="")

    assert "slowest compiles" not in done.output
    assert (done.status, done.block) == (0, [])


def test_the_output_can_be_chosen(run):
    source = "import torch\ndef test_a(): torch.compile(1)"

    assert run(source, "--compilewatch-output=block", ci="").block
    assert not run(source, "--compilewatch-output=none").block


@pytest.mark.parametrize("options", [(), ("-n2",)], ids=["alone", "xdist"])
def test_junit_has_the_node_id_of_each_test(run, pytester, options):
    pytester.makepyfile(**{"v1.2/Model_test.py": "class Test_lower:\n def test_b(self): assert False"})
    run("import pytest\n@pytest.mark.skip\ndef test_a(): pass", *options)

    found = ET.parse(pytester.path / "junit.xml").findall(".//testcase/properties/property[@name='node_id']")
    assert sorted(each.get("value") for each in found) == [
        "test_it.py::test_a",
        "v1.2/Model_test.py::Test_lower::test_b",
    ]
