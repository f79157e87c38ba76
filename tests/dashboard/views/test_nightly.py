from tests.dashboard.views.histories import MODELS, killed_night, many_upgrades, night
from tests.support.builders import job, load


def upgrade():
    return [*map(night, range(4)), night(4, 1.3, "3.7"), night(5, 1.3, "3.7", times_out=("t5", "float32"))]


def test_the_heat_map_has_each_models_change_and_time_outs(visitor):
    load([*upgrade(), job(6)])
    page = visitor.page("nightly/")
    assert page.texts("//table[@class='heat']/thead//th") == ["Model", "bfloat16 training", "float32 training"]
    assert page.rows("hf")[::2] == [["bert", "52.0 s +30%", "52.0 s +30%"], ["t5", "2m 10s +30%", "× timeout"]]
    assert (page.stat("Change, like for like"), page.stat("Time-outs")) == ("+30%", "1")
    heat, crosses, *_ = page.figures[0]["data"]
    assert heat["z"] == [[0, 0, 0, 0, 0.3, 0.3]] * 2
    assert (crosses["x"], crosses["y"]) == ([5], [1])
    assert [row["outcome"] for row in visitor.csv("nightly/models.csv")].count("timeout") == 1


def test_the_night_on_which_a_version_moved_is_marked(visitor):
    load(upgrade())
    assert [row[4] for row in visitor.page("nightly/").rows("Versions")] == ["3.7", "3.6 → 3.7", *["3.6"] * 4]
    assert [row["triton"] for row in visitor.csv("nightly/nights.csv")] == ["3.6"] * 4 + ["3.7"] * 2


def test_any_night_can_be_set_against_any_other(visitor):
    runs = load(upgrade()).runs.order_by("number")
    assert visitor.page("nightly/", night=runs[0].pk, against=runs[4].pk).rows("hf")[0][1] == "40.0 s −23%"


def test_a_run_on_demand_is_shown_but_is_no_reference(visitor):
    trial = {"factor": 5, "triton": "trial", "event": "workflow_dispatch"}
    load([night(0, **trial), night(1), night(2, **trial), night(3), night(4, **trial)])
    page = visitor.page("nightly/")
    assert [row[1] for row in page.rows("Versions")] == ["+400%", "0%", "+400%", "0%", "+400%"]
    assert page.rows("Versions")[1][4] == "3.6"
    assert page.stat("Change, like for like") == "0%"


def test_a_larger_weekly_set_is_no_slowdown(visitor):
    load([night(0), night(1), night(2), night(2, suite="timm", name="weekly")])
    page = visitor.page("nightly/")
    assert page.stat("Change, like for like") == "0%"
    assert page.figures[0]["data"][0]["z"][-1] == [None, None, 0]


def test_two_jobs_that_run_the_same_models_stay_apart(visitor):
    load([night(0, name="bench (a100)"), night(0, 2, name="bench (t4)")])
    assert visitor.page("nightly/").rows("hf")[0] == ["bert", *["40.0 s 0%", "1m 20s 0%"] * 2]


def test_a_large_matrix_is_shown_a_suite_at_a_time(visitor, monkeypatch):
    monkeypatch.setattr("dashboard.views.nightly.SHOWN_CELLS", 8)
    load([night(0), night(0, suite="timm", name="other")])
    assert not visitor.page("nightly/").rows("timm")
    assert len(visitor.page("nightly/", suite="timm").rows("timm")) == 3


def test_a_long_period_is_sampled_from_end_to_end_and_keeps_the_chosen_night(visitor, monkeypatch):
    monkeypatch.setattr("dashboard.queries.nightly.nights.MOST_NIGHTS", 7)
    runs = load(night(index, 1 + index) for index in range(12)).runs.order_by("number")
    page = visitor.page("nightly/", night=runs[1].pk, against=runs[0].pk)
    assert "of 12 nights" in page.text
    assert (page.stat("Change, like for like"), page.rows("Versions")[0][1]) == ("+100%", "+1,100%")


def test_a_killed_job_and_a_model_that_stopped_reporting_are_named(visitor):
    load(killed_night())
    page = visitor.page("nightly/")
    assert (page.stat("Time-outs"), page.stat("Change, like for like")) == ("1", "0%")
    assert "vision was stopped at its time limit, after 5h 50m, and left no results" in page.text
    assert "No result from t5, vit" in page.text
    assert [page.rows("timm"), page.rows("hf")[2:]] == [[[name, *["○ no result"] * 2]] for name in ("vit", "t5")]


def test_a_night_on_which_every_job_was_killed_is_still_the_latest(visitor):
    load([night(0), night(1), night(2) | {"measurements": [], "conclusion": "cancelled"}])
    page = visitor.page("nightly/")
    assert (page.stat("Time-outs"), page.stat("Compile time")) == ("1", "–")


def test_a_weekly_model_is_not_missed_on_other_nights(visitor):
    load(night(index, models=MODELS | ({"llama": 900.0} if index % 7 == 2 else {})) for index in range(13))
    assert "No result" not in visitor.page("nightly/").text


def test_sampling_keeps_the_nights_of_upgrades_and_time_outs_and_the_cause_comes_first(visitor):
    repository = load(many_upgrades())
    day = "{0.day} {0:%b}".format
    page, runs = visitor.page("nightly/", days=90), repository.runs.order_by("number")
    rows = {row[0]: row for row in page.rows("Versions")}
    assert len(rows) < 60
    assert (rows[day(runs[13].started)][2], rows[day(runs[22].started)][4]) == ("1", "1 → 2")
    first = page.texts("//ul[contains(@class, 'upgrades')]/li")[0]
    assert first == f"{day(runs[22].started)}, +40% on the night before: zlib 1 → 2"


def test_long_versions_show_the_part_that_differs(visitor):
    old, new = (f"3.6.0.dev20261101+cu128.git{commit}.linux.x86_64" for commit in ("1a2b3c4", "9f8e7d6"))
    load([*(night(index, triton=old) for index in range(4)), night(4, 1.3, new)])

    assert visitor.page("nightly/").rows("Versions")[0][4] == "…u128.git1a2b3c4.linux.… → …u128.git9f8e7d6.linux.…"
