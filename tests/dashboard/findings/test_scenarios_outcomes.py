import pytest

from tests.dashboard.findings.scenarios import TESTS, findings, job, load, on_pull, outline, report, scaled

pytestmark = pytest.mark.django_db

NEW, OLD, FLAKY = list(TESTS)[-3:]
BREAK = {"reason": "Data-dependent branching", "file": "nets/fno.py", "line": 41}


def compiled(index, **changed):
    counts = {name: {"graph_breaks": 3 * (name == OLD), "recompiles": 0} for name in TESTS}
    return job(index, each=counts | {NEW: counts[NEW] | changed})


def failing(index, *names, outcome="failed", **fields):
    """A failure ends early, and so looks fast."""
    outcomes = {name: {"outcome": outcome} for name in names}
    return job(index, scaled(0.1, names), each=outcomes, conclusion="failure" if names else "success", **fields)


def test_a_new_break_has_its_reason_and_place_while_known_ones_are_not_news():
    load([*map(compiled, range(5)), compiled(5, graph_breaks=1, break_reasons=[BREAK])])
    [found] = findings()
    assert (found["type"], found["names"], found["state"]) == ("graph-breaks", [NEW], "open")
    assert "Data-dependent branching at nets/fno.py:41" in found["summary"]
    load([compiled(6)])
    assert outline() == [("graph-breaks", 5, "closed")]


def test_a_pull_request_answers_for_its_own_recompiles_only():
    recompiling = compiled(5, recompiles=4, recompile_reasons=["size mismatch at index 0"])
    load([*map(compiled, range(5)), recompiling | on_pull(1, 4), compiled(6) | on_pull(2, 4)])
    assert "size mismatch at index 0" in findings(1)[0]["summary"]
    assert (report(1)["verdict"], report(2)["findings"]) == ("regression", [])


@pytest.mark.parametrize("outcome", ["failed", "error", "timeout"])
def test_an_item_that_starts_to_fail_is_a_failure_and_never_an_improvement(outcome):
    load(failing(index, *[NEW][: index >= 10], outcome=outcome) for index in range(16))
    assert outline() == [("failure", 10, "open")]
    load([failing(16)])
    assert outline() == [("failure", 10, "closed")]


def test_a_report_tells_new_failures_from_inherited_and_flaky_ones():
    main = [failing(index, *[FLAKY][: index in (2, 6)], *[OLD][: index >= 9]) for index in range(12)]
    load([*main, failing(12, NEW, OLD, FLAKY, **on_pull(1, 11))])
    told = {found["names"][0]: (found["inherited"], found["flaky"]) for found in report(1)["findings"]}
    assert told == {NEW: (False, False), OLD: (True, False), FLAKY: (False, True)}


def test_a_re_run_that_passes_makes_a_pull_request_s_failure_flaky():
    load([*map(failing, range(5)), failing(5, NEW, **on_pull(1, 4))])
    [before] = findings(1)
    load([failing(6, attempt=2, **on_pull(1, 4))])
    [after] = findings(1)
    assert (before["flaky"], after["flaky"]) == (False, True)


def test_a_push_that_fixes_a_pull_request_leaves_nothing_open():
    load([*map(failing, range(5)), failing(5, NEW, **on_pull(1, 4))])
    load([failing(6, **on_pull(1, 4) | {"run": 9500, "sha": "f" * 40})])
    assert "open" not in [found["state"] for found in findings(1)]
    assert report(1)["findings"] == []


def test_cancelled_runs_are_no_improvement():
    few = dict(list(TESTS.items())[:3])
    load(job(index, few, conclusion="cancelled") if index >= 10 else job(index) for index in range(16))
    assert outline() == []
