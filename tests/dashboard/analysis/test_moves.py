import numpy as np
import pytest

from dashboard.analysis.model.moves import follow_moves
from tests.dashboard.analysis.small_streams import Stream, job, timed


def history(*runs):
    return Stream.of(job(timed(dict.fromkeys(run.split(), index + 1.0))) for index, run in enumerate(runs)).history()


def test_a_test_that_moves_twice_has_one_series_under_its_latest_name():
    before = history("a.py::test_x[1] keep", "b.py::test_x[1] keep", "tests.c.TestC::test_x[1] keep")
    after = follow_moves(before)
    assert after.names == ["keep", "tests.c.TestC::test_x[1]"]
    assert after.cost()[:, 1].tolist() == [1, 2, 3]
    assert after.present().all()
    assert np.isnan(before.cost()).sum() == 6


def test_namesakes_that_move_together_are_told_apart_by_class():
    moved = follow_moves(history("a.py::A::test_x a.py::B::test_x", "b.py::A::test_x b.py::B::test_x"))
    assert moved.names == ["b.py::A::test_x", "b.py::B::test_x"]


def test_details_move_with_the_test():
    runs = [job(timed({name: 1.0}, details={"message": name})) for name in ("a::test_x", "b::test_x")]
    assert follow_moves(Stream.of(runs).history()).details[0, 0] == {"message": "a::test_x"}


@pytest.mark.parametrize(
    "runs",
    [
        pytest.param(("a::test_x", "a::test_x"), id="nothing moved"),
        pytest.param(("a::test_x", "a::test_y"), id="another name"),
        pytest.param(("a::test_x[1]", "b::test_x[2]"), id="other parameters"),
        pytest.param(("a::test_x", "a::test_x b::test_x", "b::test_x"), id="both ran at once"),
        pytest.param(("a::test_x b::test_x", "c::test_x"), id="two could be meant"),
        pytest.param(("a::test_x", *["other"] * 12, "b::test_x"), id="long after"),
    ],
)
def test_anything_less_than_a_plain_move_is_left_alone(runs):
    before = history(*runs)
    assert follow_moves(before) is before
