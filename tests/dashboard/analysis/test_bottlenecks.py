import numpy as np
import pytest

from dashboard.analysis.detectors.builds import bottlenecks, splits
from dashboard.analysis.detectors.builds.timelines import limiting_units
from dashboard.wording.findings import word
from ingest.schema.results import Cache
from tests.dashboard.analysis.small_streams import Stream, build, jitter, names, spans

SMALL = {f"src/file{index:02}x.cpp.o": 10.0 + index % 7 for index in range(32)}
BIG = {"gen/ops.cpp.o": 300.0}
PARTS = {f"gen/ops_{index}.cpp.o": 70.0 for index in range(5)}


def stream(*layouts, **options):
    return Stream.of(build(jitter(units, run), **options) for run, units in enumerate(layouts))


def cached(units, *rebuilt):
    return {name: seconds if name in rebuilt else 0.05 for name, seconds in units.items()}


def limit(job):
    rows = job[1]
    starts, seconds = np.array([[row.start, row.seconds] for row in rows]).T
    return limiting_units([row.name for row in rows], starts, seconds)


def test_the_cost_is_near_what_the_advised_split_really_saves():
    whole = build(BIG | SMALL)
    found = limit(whole)
    split = build({f"gen/ops_{index}.cpp.o": 300 / found.parts for index in range(found.parts)} | SMALL)
    assert (found.units, found.cores) == ([0], 8)
    assert found.saving == pytest.approx(whole[0].seconds - split[0].seconds, rel=0.1)


def test_two_cores_can_save_only_half():
    found = limit(build(BIG | {"a.o": 2.0}, cores=2))
    assert (found.saving, found.parts) == (pytest.approx(149), 2)


@pytest.mark.parametrize(
    "job",
    [
        pytest.param(build(BIG | SMALL, cores=1), id="serial"),
        pytest.param(build(SMALL, link=200), id="a long link"),
        pytest.param(build({"lib/libbig.so.1": 300.0} | SMALL), id="a link beside other units"),
        pytest.param(build(BIG | SMALL, cores=2), id="the other cores are busy"),
        pytest.param(build({f"{index}.o": 100.0 for index in range(8)}), id="all equally long"),
        pytest.param(build({"a.o": 9.0, "b.o": 1.0}), id="under ten seconds"),
        pytest.param(build({"serde": 5.0, "rand": 6.0}, link=200), id="a last step of unknown kind"),
    ],
)
def test_builds_without_a_limiting_unit(job):
    assert limit(job) is None


def test_a_last_crate_that_compiles_alone_is_limiting():
    job = build({f"dep{index}": 8.0 for index in range(16)}, link=90)
    job[1][-1].name = 'app app "bin"'
    assert limit(job).units == [16]


def test_a_standing_bottleneck_is_one_event_from_the_first_build():
    [event] = stream(*[BIG | SMALL] * 8).on_branch(bottlenecks)
    assert (event.first, event.end, names(event)) == (0, None, list(BIG))
    assert event.seconds_lost == pytest.approx(210, rel=0.05)
    assert "into 4 parts" in word(event).summary


def test_two_equally_long_units_are_one_event():
    [event] = stream(*[BIG | {"gen/more.cpp.o": 300.0} | SMALL] * 8).on_branch(bottlenecks)
    assert sorted(names(event)) == ["gen/more.cpp.o", "gen/ops.cpp.o"]


def test_a_unit_that_starts_late_gets_advice_to_start_it_first():
    [event] = stream(SMALL | {"z.cpp.o": 60.0}).on_branch(bottlenecks)
    assert "starting it first" in word(event).advice


def test_one_slow_compile_is_not_enough_on_a_branch():
    assert stream(*[SMALL] * 5, SMALL | {"src/file00x.cpp.o": 200}, *[SMALL] * 2).on_branch(bottlenecks) == []


def test_it_ends_with_the_first_build_after_a_split():
    history = stream(*[SMALL] * 3, *[BIG | SMALL] * 4, PARTS | SMALL)
    [event] = history.on_branch(bottlenecks)
    assert (event.first, event.end) == (3, 7)
    assert history.end_of(event, bottlenecks, start=5) == 7


def test_it_ends_when_the_unit_shrinks_in_place():
    assert spans(stream(*[BIG | SMALL] * 4, *[{"gen/ops.cpp.o": 12} | SMALL] * 3).on_branch(bottlenecks)) == [(0, 4)]


def test_cached_builds_neither_end_it_nor_blame_the_edited_file():
    units = BIG | SMALL | {"src/edited.cpp.o": 25.0}
    warm = cached(units, "src/edited.cpp.o")
    [event] = stream(units, *[warm] * 4, units, *[warm] * 4).on_branch(bottlenecks)
    assert (names(event), event.end) == (list(BIG), None)


def test_incremental_builds_that_omit_it_do_not_end_it():
    assert spans(stream(*[BIG | SMALL] * 3, *[{"src/file00x.cpp.o": 10}] * 5).on_branch(bottlenecks)) == [(0, None)]


def test_a_file_that_is_rebuilt_in_every_cached_build_is_a_bottleneck():
    units = {"gen/version.cpp.o": 40.0} | SMALL
    [event] = stream(units, *[cached(units, "gen/version.cpp.o", "src/file00x.cpp.o")] * 7).on_branch(bottlenecks)
    assert (names(event), event.first) == (["gen/version.cpp.o"], 1)


def test_a_build_that_stopped_at_an_error_is_not_judged():
    units = {"src/long.cpp.o": 50.0} | SMALL
    history = stream(*[units] * 3).pull(build(dict(list(units.items())[:16]), link=0, conclusion="failure"))
    assert history.on_pull(bottlenecks.on_pull) == []


def test_a_pull_request_s_own_bottleneck_is_told_from_an_inherited_one():
    [new] = stream(SMALL).pull(build(BIG | SMALL)).on_pull(bottlenecks.on_pull)
    [old] = stream(BIG | SMALL).pull(build(BIG | SMALL)).on_pull(bottlenecks.on_pull)
    assert (new.first, new.inherited, old.inherited) == (1, False, True)


def test_the_file_that_a_pull_request_edits_is_no_bottleneck_of_its_cached_build():
    units = {"src/edited.cpp.o": 40.0} | SMALL
    history = stream(units, cached(units)).pull(build(cached(units, "src/edited.cpp.o", "src/file00x.cpp.o")))
    assert history.on_pull(bottlenecks.on_pull) == []


@pytest.mark.parametrize(
    "parts",
    [
        PARTS,
        {f"gen/ops{index}.cpp.o": 70.0 for index in range(5)},
        {f"gen/ops.part{index}.cpp.o": 70.0 for index in range(5)},
        {f"gen/ops/{word}.cpp.o": 70.0 for word in ("a", "b", "c", "d", "e")},
        {"gen/ops.cpp.o": 70.0} | {f"gen/ops_{word}.cpp.o": 70.0 for word in ("add", "mul", "conv", "norm")},
    ],
    ids=lambda parts: list(parts)[-1],
)
def test_a_split_is_an_improvement_although_the_summed_time_rises(parts):
    before, after = build(BIG | SMALL), build(parts | SMALL)
    [event] = Stream.of([before] * 3).pull(after).on_pull(splits.judge_splits)
    assert (event.type, event.cause, set(names(event))) == ("improvement", "code", {*BIG, *parts})
    assert event.seconds_lost == pytest.approx(after[0].seconds - before[0].seconds, rel=0.02)
    assert "ops.cpp.o (5m 00s) into 5 parts (5m 50s in all)" in word(event).summary


def test_more_parts_than_before_are_a_split():
    two, five = ({f"gen/ops_{index}.cpp.o": 500 / count for index in range(count)} for count in (2, 5))
    [event] = stream(two | SMALL).pull(build(five | SMALL)).on_pull(splits.judge_splits)
    assert event.type == "improvement"


def test_a_split_that_only_adds_work_to_a_serial_build_is_a_regression():
    heavier = dict.fromkeys(PARTS, 100.0)
    [event] = stream(BIG | SMALL, cores=1).pull(build(heavier | SMALL, cores=1)).on_pull(splits.judge_splits)
    assert (event.type, event.seconds_lost) == ("regression", pytest.approx(200, rel=0.1))


def test_a_split_in_a_cached_build_is_judged_against_what_the_old_file_took():
    caches = {"caches": [Cache("ccache", hits=32, misses=5)]}
    history = stream(BIG | SMALL, cached(BIG | SMALL)).pull(build(cached(PARTS | SMALL, *PARTS), **caches))
    [event] = history.on_pull(splits.judge_splits)
    assert event.seconds_lost == pytest.approx(-227, rel=0.05)


def test_new_files_beside_an_old_one_are_no_split():
    assert stream(BIG | SMALL).pull(build(BIG | PARTS | SMALL)).on_pull(splits.judge_splits) == []
    helpers = {"gen/ops_test.cpp.o": 50.0, "gen/ops_util.cpp.o": 50.0}
    assert stream(BIG | SMALL).pull(build(helpers)).on_pull(splits.judge_splits) == []


def test_a_split_on_a_branch_is_one_event_once_it_has_lasted():
    assert stream(*[BIG | SMALL] * 4, *[PARTS | SMALL] * 2).on_branch(splits) == []
    [event] = stream(*[BIG | SMALL] * 4, *[PARTS | SMALL] * 3).on_branch(splits)
    assert (event.type, event.first) == ("improvement", 4)
