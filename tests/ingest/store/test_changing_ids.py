import json
import uuid

import pytest

from dashboard.analysis.model.one_offs import LATEST_POINTS
from dashboard.loading import HistoryReader, branch_runs
from ingest.store import load_catalogue
from tests.support.builders import REPO, TESTS, job, load, sha, slowed

pytestmark = pytest.mark.django_db


def an_id(label):
    return uuid.UUID(sha(label)[:32])


CHANGING = {
    "test_a[<Model object at 0x…>]": lambda run: f"test_a[<Model object at 0x7f{sha(run)[:10]}>]",
    "test_b[…]": lambda run: f"test_b[{an_id(run)}]",
    "test_c[/tmp/tmp…/a.so]": lambda run: f"test_c[/tmp/tmp{sha(run)[:8]}/a.so]",
    "test_d[/tmp/pytest-of-ci/pytest-…/d0]": lambda run: f"test_d[/tmp/pytest-of-ci/pytest-{run}/popen-gw{run}/d0]",
    "e(Model)[1] Model@…": lambda run: f"e(Model)[1] Model@{sha(run)[:8]}",
}


def test_each_keeps_one_history_and_is_exported_as_given(command):
    def seconds(run):
        return TESTS | {name(run): 90 if run >= 12 else 30 for name in CHANGING.values()}

    jobs = [job(run, seconds(run)) for run in range(20)]
    assert len(load_catalogue(load(jobs))) == len(TESTS) + len(CHANGING)
    [finding] = command("findings", REPO, "--json")
    assert (finding["sha"], sorted(finding["names"])) == (sha(12), sorted(CHANGING))
    for line, given in zip(command("export", REPO).splitlines(), jobs, strict=True):
        rows = [
            {name: value for name, value in row.items() if value is not None}
            for row in json.loads(line)["measurements"]
        ]
        assert rows == sorted(given["measurements"], key=lambda row: row["name"])


def test_constants_that_tell_tests_apart_are_kept():
    names = [f"test_parse[{value}]" for value in (an_id(1), an_id(2), "0xdeadbeef", "0x7fffffffffff", "0x800000000000")]
    names.append("tests/tmpl_basics/test_a.py::test_a")
    load([job(0, dict.fromkeys(names, 1))])
    assert load_catalogue(load([job(1, {names[0]: 1})])).names == names


def test_ids_that_nothing_can_mask_take_no_room_in_analysis_and_hide_no_slowdown(command):
    def seconds(run):
        return slowed(2 if run >= 14 else 1, 3) | {f"test_fuzz[{run}.{case}]": 0.1 for case in range(300)}

    stream = load(job(run, seconds(run)) for run in range(22)).streams.get()
    assert (
        len(HistoryReader(stream).history(list(branch_runs(stream, "main"))).items) == len(TESTS) + 300 * LATEST_POINTS
    )
    [finding] = command("findings", REPO, "--json")
    assert (finding["sha"], finding["names"]) == (sha(14), [list(TESTS)[3]])
