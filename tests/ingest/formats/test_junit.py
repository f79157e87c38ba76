from xml.sax.saxutils import quoteattr

import pytest

from tests.ingest.formats.inputs import case, junit, read, reader_of, rows


def properties(**values):
    inside = "".join(f'<property name="{name}" value={quoteattr(value)}/>' for name, value in values.items())
    return f"<properties>{inside}</properties>"


@pytest.mark.parametrize(
    ("test", "outcome"),
    [
        (case(), "passed"),
        (case(inside="<failure/><failure/><error/>", status="run"), "failed"),
        (case(inside="<error/>"), "error"),
        (case(inside="<skipped/>"), "skipped"),
        (case(inside='<skipped type="pytest.xfail"/>'), "xfailed"),
        (case(inside='<skipped type="XFAIL"/>'), "xfailed"),
        (case(status="disabled"), "skipped"),
        (case(status="run", result="skipped"), "skipped"),
        (case(inside="<flakyFailure/>"), "passed"),
        (case() + "<error>the suite's own</error>", "passed"),
    ],
)
def test_each_producers_way_of_giving_an_outcome(test, outcome):
    assert rows(read(junit(test))) == [("t", outcome, 1.5)]


@pytest.mark.parametrize(
    ("attributes", "name"),
    [
        ({"classname": "tests.test_a.TestA"}, "tests.test_a.TestA::t"),
        ({"classname": ""}, "t"),
        ({"classname": "t"}, "t"),
        ({"name": ""}, "(unnamed)"),
        ({"classname": "tests.test_a.TestA", "file": "tests/test_a.py"}, "tests/test_a.py::TestA::t"),
        ({"classname": "tests.test_ab.TestA", "file": "tests/test_a.py"}, "tests.test_ab.TestA::t"),
    ],
)
def test_a_name_is_a_node_id_only_where_that_is_certain(attributes, name):
    assert read(junit(case(**attributes))).measurements[0].name == name


def test_nested_suites_repeats_and_missing_times():
    report = junit('<testsuite time="9">', case(), case(time="2"), "</testsuite>", '<testcase name="u"/>')
    assert rows(read(report)) == [("t", "passed", 1.5), ("t", "passed", 2), ("u", "passed", None)]


def test_reruns_and_the_first_line_of_the_message_are_kept():
    [test] = read(junit(case(inside='<rerun/><rerun/><failure message="boom&#10;trace"/>'))).measurements
    assert test.details == {"reruns": 2, "message": "boom"}


def test_properties_give_compile_figures_reasons_and_the_environment():
    breaks = '[{"reason": "print", "file": "m.py", "line": 3}]'
    figures = properties(compile_seconds="1.25", cache_hits="2", graph_breaks="1", break_reasons=breaks, startup="true")
    environment = properties(**{"compilewatch.env.torch": "2.13.0", "compilewatch.env.HF_TOKEN": "abc"})
    results = read(junit(environment, case(inside=figures)))
    [test] = results.measurements
    assert (test.compile_seconds, test.cache_hits, test.cache_misses, test.graph_breaks) == (1.25, 2, None, 1)
    assert test.details == {"break_reasons": [{"reason": "print", "file": "m.py", "line": 3}], "startup": True}
    assert results.environment == {"torch": "2.13.0"}


def test_a_bad_property_costs_only_itself():
    results = read(junit(case(inside=properties(cache_hits="1.5", recompiles="3", break_reasons='"text"'))))
    assert results.measurements[0].to_json() == {
        "kind": "test",
        "name": "t",
        "outcome": "passed",
        "seconds": 1.5,
        "recompiles": 3,
    }
    assert len(results.warnings) == 2


@pytest.mark.parametrize(
    ("times", "seconds"),
    [
        (["1,234.56"], [1234.56]),
        (["1.234,56"], [1234.56]),
        (["1,234", "0,5"], [1.234, 0.5]),
        (["1,234", "0.5"], [1234, 0.5]),
        (["2.5s", ""], [2.5, None]),
    ],
)
def test_a_files_other_times_settle_what_a_comma_means(times, seconds):
    results = read(junit(*(case(time=time) for time in times)))
    assert ([test.seconds for test in results.measurements], results.warnings) == (seconds, [])


@pytest.mark.parametrize(("time", "cause"), [("1,234", "ambiguous"), ("soon", "not a number"), ("NaN", "nan"),
                                             ("-1", "-1"), ("1e999", "inf")])  # fmt: skip
def test_an_unusable_time_is_left_out_and_named(time, cause):
    results = read(junit(case(time=time)))
    assert rows(results) == [("t", "passed", None)]
    assert cause in results.warnings[0]


def test_characters_that_xml_forbids_do_not_end_the_report():
    output = "<system-out>\x1b[31m\0&#27;[0m&#x0;\x08</system-out>"
    results = read(junit(case("a", inside=output), case("b")))
    assert (len(results.measurements), results.warnings) == (2, [])


def test_a_legacy_encoding_costs_only_the_letters_outside_ascii_and_is_named():
    results = read(junit(case("größe"), case("b")).replace("utf-8", "ISO-8859-1").encode("latin-1"))
    assert rows(results) == [("gr\ufffd\ufffde", "passed", 1.5), ("b", "passed", 1.5)]
    assert "save the file as UTF-8" in results.warnings[0]


def test_a_cut_report_gives_its_finished_tests():
    results = read(junit(case("a"), case("b", inside="<failure/>")).partition("<failure")[0])
    assert rows(results) == [("a", "passed", 1.5)]
    assert "cut short" in results.warnings[0]


def test_an_empty_report_is_readable_and_coverage_is_not():
    assert reader_of("<testsuites/>").readable
    coverage = reader_of('<?xml version="1.0"?><coverage/>')
    assert not coverage.readable
    assert "neither a JUnit or TRX report" in coverage.results().warnings[0]


def test_reports_joined_end_to_end_are_all_read():
    quoting = case("a", inside='<system-out><![CDATA[<?xml version="1.0"?>]]></system-out>')
    assert read(junit(quoting) + "\n" + junit(case("b"))) == read(junit(case("a"), case("b")))


def test_an_ampersand_that_was_not_escaped_is_text():
    results = read(junit(case("a & b &lt;", inside="<system-out>&nbsp;</system-out>")))
    assert (rows(results), results.warnings) == ([("a & b <", "passed", 1.5)], [])


def test_a_test_keeps_its_failure_after_a_part_inside_it():
    results = read(junit(case("whole", inside=case("part") + "<failure/>")))
    assert [test.outcome for test in results.measurements] == ["failed", "passed"]
