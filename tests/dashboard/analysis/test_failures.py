import pytest

from dashboard.analysis.detectors.failures import streaks
from dashboard.wording.findings import word, worded_items
from ingest.schema.results import Measurement
from tests.dashboard.analysis.small_streams import Stream, job, names, sha, spans

OUTCOMES = {"p": "passed", "F": "failed", "s": "skipped", "x": "xfailed", "T": "timeout"}


def run(letter, **facts):
    """A full stop is a run without the test."""
    rows = [] if letter == "." else [Measurement("test", "test_a", OUTCOMES[letter], 2.0)]
    return job([Measurement("test", "test_ok", "passed", 1.0), *rows], **facts)


def stream(letters):
    return Stream.of(map(run, letters))


@pytest.mark.parametrize(
    ("letters", "expected"),
    [
        pytest.param("FFFFF", [], id="never passed"),
        pytest.param("ppxxx", [], id="expected to fail"),
        pytest.param("pppF", [(3, None)], id="new"),
        pytest.param("ppFFFFp", [(2, 6)], id="fixed"),
        pytest.param("ppFpp", [(2, 3)], id="reverted"),
        pytest.param("pFFFpppFFF", [(1, 4), (7, None)], id="broken twice"),
        pytest.param("ppFF...", [(2, 4)], id="removed"),
        pytest.param("ppFFsss", [(2, 4)], id="disabled"),
        pytest.param("p......F......", [(7, None)], id="weekly"),
    ],
)
def test_when_a_failure_starts_and_ends(letters, expected):
    events = stream(letters).on_branch(streaks)
    assert spans(events) == expected
    assert not any(event.flaky for event in events)


def test_cancelled_runs_that_never_reached_the_test_do_not_end_its_failure():
    runs = [*map(run, "ppF"), *[run(".", conclusion="cancelled")] * 4]
    assert spans(Stream.of(runs).on_branch(streaks)) == [(2, None)]


def test_items_that_break_together_are_one_event_with_their_shared_error():
    def rows(outcome, details=None):
        return [Measurement("test", f"test_{index}", outcome, 1.0, details=details) for index in range(50)]

    broken = rows("error", {"message": "ImportError: no module named ops\ntraceback"})
    step = Measurement("step", "Run tests", "failed", 9.0)
    runs = [job([*rows("passed"), Measurement("step", "Run tests", "passed", 9.0)]), job([*broken, step])]
    [event] = Stream.of(runs).on_branch(streaks)
    assert (event.cause, len(event.items)) == ("code", 50)
    assert word(event).summary.startswith("50 tests (test_0, test_1, …) started to fail between")
    assert ("ImportError" in word(event).summary, worded_items(event)[0].note) == (
        False,
        "ImportError: no module named ops",
    )


def test_a_model_that_starts_to_time_out_after_a_bump_names_the_version():
    history = Stream()
    for night in range(6):
        model = Measurement("model", "HugeLM", "timeout" if night > 2 else "passed", params={"dtype": "bf16"})
        history.add(job([model], environment={"TRITON": "3.3" if night > 2 else "3.2"}), sha=sha("still"))
    [event] = history.on_branch(streaks)
    assert event.cause == "environment"
    assert word(event).summary == "HugeLM [bf16] started to time out when TRITON went from 3.2 to 3.3."


def test_a_flaky_test_is_one_event_however_often_it_flips():
    [event] = stream("ppFpppFFppFppF").on_branch(streaks)
    assert (event.flaky, event.first, event.end, worded_items(event)[0].note) == (
        True,
        2,
        None,
        "failed in 5 of 14 runs",
    )


def test_flakiness_ends_after_a_long_calm():
    history = stream("pFpF" + "p" * streaks.SETTLED_RUNS)
    [event] = history.on_branch(streaks)
    assert event.end == history.end_of(event, streaks, start=2) == 4


def test_a_flaky_test_that_then_fails_for_good_is_a_failure_too():
    events = stream("ppFppppppFpppppppFFFFFF").on_branch(streaks)
    assert [(event.first, event.flaky) for event in events] == [(17, False), (2, True)]


def test_passing_on_a_re_run_is_flakiness():
    [event] = stream("ppF").rerun(run("p")).on_branch(streaks)
    assert event.flaky


def test_a_later_window_finds_the_end():
    history = stream("ppFFFFFp")
    [event] = history.on_branch(streaks)
    assert history.end_of(event, streaks, start=4) == 7
    assert stream("ppFFFFF").end_of(event, streaks, start=4) is None
    assert stream("ppFF....").end_of(event, streaks, start=4) == 4


@pytest.mark.parametrize(
    ("base", "cause", "inherited", "flaky"),
    [
        ("p", "code", False, False),
        ("pppFp", "code", False, False),
        ("...", "code", False, False),
        ("", None, False, False),
        ("pppF", None, True, False),
        ("FFFF", None, True, False),
        ("pFppFpp", None, False, True),
    ],
)
def test_a_pull_request_s_failure_is_new_inherited_or_flaky(base, cause, inherited, flaky):
    [event] = stream(base).pull(run("F")).on_pull(streaks.on_pull)
    assert (event.first, names(event)) == (len(base), ["test_a"])
    assert (event.cause, event.inherited, event.flaky) == (cause, inherited, flaky)


def test_a_pull_request_s_failure_that_passes_on_a_re_run_is_flaky():
    [event] = stream("ppp").pull(run("F")).rerun(run("p")).on_pull(streaks.on_pull)
    assert event.flaky


def test_a_pull_request_that_passes_has_no_event_for_its_base_s_failure():
    assert stream("pFF").pull(run("p")).on_pull(streaks.on_pull) == []
