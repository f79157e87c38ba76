import json

import pytest

from dashboard.analysis.detectors.graph_breaks import rises
from dashboard.wording.findings import word
from ingest.schema.results import Measurement
from tests.dashboard.analysis.small_streams import Stream, job, names, sha, spans

BRANCH = {"reason": "Data-dependent branching", "file": "nets/fno.py", "line": 41}
PRINT = {"reason": "call to print", "file": "nets/fno.py", "line": 12}


def row(name, count, outcome="passed", seconds=20.0, reasons=None, **fields):
    details = {"break_reasons": reasons} if reasons else None
    return Measurement("test", name, outcome, seconds, graph_breaks=count, **{"details": details} | fields)


def run(count, **fields):
    return job([row("known", 3), *([] if count is None else [row("fno", count, **fields)])])


def stream(counts):
    return Stream.of(run(None if count == "." else int(count)) for count in counts)


@pytest.mark.parametrize(
    ("counts", "expected"),
    [
        pytest.param("2222222", [], id="known breaks"),
        pytest.param("...2222", [], id="a new test"),
        pytest.param("2222111", [], id="fewer"),
        pytest.param("0001", [(3, None)], id="one run is enough"),
        pytest.param("0001110", [(3, 6)], id="fixed"),
        pytest.param("000111000111", [(3, 6), (9, None)], id="fixed and broken again"),
        pytest.param("000111222", [(3, None), (6, None)], id="two rises"),
        pytest.param("0001110111", [(3, None)], id="one run without it"),
        pytest.param("2222022222", [], id="a dip"),
        pytest.param("00011...", [(3, 5)], id="the test is removed"),
        pytest.param("0..0..1..1...", [(6, None)], id="a test that runs now and then"),
        pytest.param("0010001100100001", [], id="counts that come and go"),
        pytest.param("001000100100333", [(12, None)], id="a lasting rise above those"),
    ],
)
def test_what_is_news(counts, expected):
    assert spans(stream(counts).on_branch(rises)) == expected


def test_the_event_gives_the_new_reason_and_place_and_not_a_known_one_that_shifted():
    runs = [run(1, reasons=[PRINT])] * 3 + [run(2, reasons=[PRINT | {"line": 14}, BRANCH])]
    [event] = Stream.of(runs).on_branch(rises)
    assert (event.cause, event.before, event.after) == ("code", 1, 2)
    assert word(event).summary == (
        f"fno gained 1 graph break between {sha(2)[:7]} and {sha(3)[:7]}: Data-dependent branching at nets/fno.py:41."
    )


def test_breaks_and_recompiles_of_many_items_in_one_run_are_one_event():
    def rows(broken):
        details = {"recompile_reasons": ["size mismatch at index 0"]} if broken else None
        return [row("a", 2 * broken), row("b", broken), row("c", 0, recompiles=broken, details=details)]

    [event] = Stream.of(job(rows(int(index > 2))) for index in range(6)).on_branch(rises)
    assert names(event) == ["a", "b", "c"]
    assert "3 graph breaks and 1 recompile" in word(event).summary
    assert event.items[2].note == "size mismatch at index 0"


def test_a_rise_on_an_unchanged_commit_names_the_version():
    history = Stream()
    for night in range(6):
        history.add(job([row("fno", night // 3)], environment={"torch": f"2.{night // 3}"}), sha=sha("still"))
    [event] = history.on_branch(rises)
    assert event.cause == "environment"
    assert "torch went from 2.0 to 2.1" in word(event).summary


def test_the_time_that_the_break_costs_is_given():
    [event] = Stream.of([run(0)] * 4 + [run(1, seconds=32.0)] * 4).on_branch(rises)
    assert event.seconds_lost == pytest.approx(12)


def test_a_time_out_s_zero_is_neither_a_fix_nor_a_new_baseline():
    runs = [run(4)] * 3 + [run(0, outcome="timeout")] * 4 + [run(4)] * 3
    assert Stream.of(runs).on_branch(rises) == []


def test_a_break_that_moves_to_the_test_that_now_runs_first_is_known():
    early, late = [row("a", 1, reasons=[BRANCH]), row("b", 0)], [row("a", 0), row("b", 1, reasons=[BRANCH])]
    assert Stream.of([job(early)] * 3 + [job(late)] * 3).on_branch(rises) == []


def test_a_later_window_finds_the_end_from_stored_evidence():
    history = stream("000111111000")
    [event] = history.on_branch(rises)
    event.evidence = json.loads(json.dumps(event.evidence))
    assert history.end_of(event, rises, start=5) == 9
    assert stream("0001111111").end_of(event, rises, start=5) is None


def test_a_pull_request_that_fails_a_fullgraph_test_has_a_new_break():
    [event] = stream("0").pull(run(1, outcome="failed")).on_pull(rises.on_pull)
    assert (event.first, names(event)) == (1, ["fno"])


@pytest.mark.parametrize("base", ["", "0001", "0100100"])
def test_a_pull_request_is_not_blamed_for_what_its_base_has_or_cannot_show(base):
    assert stream(base).pull(run(1)).on_pull(rises.on_pull) == []


def test_a_re_run_without_the_break_clears_a_pull_request():
    assert stream("000").pull(run(1)).rerun(run(0)).on_pull(rises.on_pull) == []
