import pytest

from dashboard.analysis.model.context import Context
from dashboard.analysis.pinned import against_pin, judge_drift
from tests.dashboard.analysis.small_streams import Stream, names
from tests.dashboard.analysis.suites import TESTS, compared, hosted, judged, run, scaled

MAIN = [run(index, scaled(test_10=2 if index >= 14 else 1)) for index in range(24)]


def pinned_report(main, head):
    return against_pin(compared(main, head), compared(main[:11], head))


@pytest.mark.parametrize("commits", [15, 24])
def test_what_main_did_since_the_pin_is_inherited_once(commits):
    report = pinned_report(MAIN[:commits], run("head", scaled(test_10=2)))
    assert (report.verdict, [(names(event), event.inherited) for event in report.events]) == (
        "neutral",
        [(["test_10"], True)],
    )
    assert report.before == pytest.approx(sum(TESTS.values()), rel=0.03)


def test_an_item_that_both_slowed_is_shared_out():
    report = pinned_report(MAIN, run("head", scaled(test_10=4)))
    assert report.verdict == "regression"
    lost = [(event.inherited, event.seconds_lost) for event in report.events]
    assert lost == [(False, pytest.approx(80, rel=0.1)), (True, pytest.approx(40, rel=0.1))]


def test_the_pull_requests_own_regression_is_not_doubled():
    report = pinned_report(MAIN[:13], run("head", scaled(test_03=3)))
    assert [(names(event), event.inherited) for event in report.events] == [(["test_03"], False)]


def drift(runs, rows=None, explained=()):
    history = Stream.of(runs).history()
    return judge_drift(history.take_points(rows or range(len(runs))), 9, Context(), explained)


@pytest.mark.parametrize("rows", [None, [*range(10), *range(50, 70)]], ids=["whole", "gap"])
def test_creep_in_one_test_is_drift(rows):
    [event] = drift([run(index, scaled(test_10=1.006 ** max(index - 9, 0)), hosted) for index in range(70)], rows)
    assert (event.type, names(event), event.first) == ("drift", ["test_10"], 10)
    assert event.seconds_lost == pytest.approx(16, rel=0.2)


def test_creep_in_everything_is_drift():
    [event] = drift([run(index, scaled(1.005**index)) for index in range(60)])
    assert set(names(event)) == set(TESTS)


def test_a_steady_branch_has_no_drift():
    assert drift([run(index, runners=hosted) for index in range(60)]) == []


@pytest.mark.parametrize("slower", [scaled(test_10=2), scaled(1.5)], ids=["one", "all"])
def test_a_step_is_not_drift(slower):
    runs = [run(index, slower if index >= 25 else TESTS) for index in range(60)]
    assert drift(runs) == []
    assert drift(runs, [*range(10), *range(40, 60)], judged(runs)) == []
