from importlib.resources import files
from pathlib import Path

import pytest

from ingest.models import Repository, SyncState
from tests.dashboard.views.histories import build, cached, stepped_job
from tests.support.builders import REPO, START, job, load


def test_each_job_says_what_it_gives_and_what_to_add(visitor):
    steps = [{"kind": "step", "name": "Run pytest", "seconds": 300}]
    load(
        [
            build(0),
            cached(0, name="complete"),
            job(0, name="models", environment={"torch": "2.9"}),
            job(0, name="unit tests", measurements=steps),
            job(1, name="complete", measurements=[], conclusion="cancelled"),
        ]
    )
    page = visitor.page("setup/")
    assert [row[1:] for row in page.rows("What each job gives")] == [
        ["31 units", "✓ Yes", "No", "0", "Keep its compile cache between runs"],
        ["12 tests", "✓ Yes", "✓ Yes", "0", "Nothing to add"],
        ["12 tests", "No", "No", "1", "Add the pytest plugin for compile times"],
        ["1 step", "No", "No", "0", "Upload a JUnit report for each test's time in “Run pytest”"],
    ]
    for anchor in page.tree.xpath("//tbody//a[starts-with(@href, '#')]/@href"):
        assert page.tree.xpath(f"//details[@open]//*[@id='{anchor[1:]}']")
    assert [row["tests"] for row in visitor.csv("setup/jobs.csv")] == ["", "12", "12", ""]


def test_what_was_left_out_is_listed_once_with_its_reason(visitor):
    repository = load([job(index, warnings=["r.xml: it is cut short"]) for index in range(3)])
    repository.runs.update(skipped=[{"kind": "artifact", "name": "wheels", "reason": "a build output"}])
    repository.runs.filter(number=1).update(warnings=["junit fits no job"])
    page = visitor.page("setup/")
    problems = [["test", "r.xml: it is cut short", "3"], ["CI", "junit fits no job", "1"]]
    assert [row[:3] for row in page.rows("Could not be read")] == problems
    assert [row[:3] for row in page.rows("Skipped")] == [["artifact wheels", "a build output", "3"]]
    assert len(visitor.csv("setup/left-out.csv")) == 3


def test_every_recipe_can_be_copied_as_it_is(visitor):
    load([job(0)])
    pasted = visitor.page("setup/").tree.xpath("//div[@class='snippet']/pre/text()")
    assert {path.read_text() for path in (files("dashboard") / "recipes").iterdir()} < set(pasted)


def test_what_sync_does_without_is_shown(visitor, admin_user):
    visitor.client.force_login(admin_user)
    repository = load([job(0)])
    Repository.objects.update(tracked=True)
    SyncState.objects.create(repository=repository, warnings={"caches": "The token cannot read caches."})
    repository.seen_runs.create(github_id=1, attempt=1, created_at=START, facts={"workflow": "Docs"}, state="filtered")
    page = visitor.page("setup/")
    assert "The token cannot read caches." in page.text
    assert page.rows("Skipped")[0][:2] == ["workflow Docs", "The workflow filter leaves it out."]


@pytest.mark.parametrize(
    ("name", "steps", "environment", "anchor"),
    [
        ("unit", {"Install pytest": 500, "Run pytest -x": 300}, {}, "#junit"),
        ("build (3.12)", {"Build the wheel": 20, "Run tox": 300}, {}, "#junit"),
        ("build (ubuntu-latest)", {"Run cargo build --release": 300, "Run cargo test": 40}, {"gcc": "13"}, "#cargo"),
        ("test", {"Run cmake -B out": 10, "Build": 300, "Test": 20}, {}, "#cmake-ninja-ccache"),
        ("linux", {"Compile": 300}, {"rustc": "1.80"}, "#cargo"),
        ("build (3.12)", {"Build": 300}, {}, "#recipes"),
        ("cargo test", {"Run ./ci.sh": 300}, {}, "#recipes"),
        ("build", {"Check the title": 3}, {}, None),
    ],
)
def test_advice_comes_from_steps_and_logs_and_not_from_a_jobs_name(visitor, name, steps, environment, anchor):
    load([stepped_job(name, steps, environment=environment)])
    assert visitor.page("setup/").tree.xpath("//tbody//a[starts-with(@href, '#')]/@href") == [anchor] * bool(anchor)


def test_a_build_that_is_not_recorded_is_told_to_be_though_its_tests_are_timed(visitor):
    make = {"kind": "step", "name": "Run make -j4", "seconds": 40}
    tests = [{"kind": "step", "name": "Run ctest", "seconds": 90}, {"name": "parses", "seconds": 80}]
    unit = {"kind": "unit", "name": "a.o", "seconds": 3}
    load(
        [
            job(0, name="a", measurements=[make, *tests]),
            job(0, name="b", measurements=[make, unit], formats=["ninja"]),
            job(0, name="c", measurements=[make, unit], formats=["record"]),
        ]
    )
    assert [row[-1] for row in visitor.page("setup/").rows("What each job gives")] == [
        "Put compilewatch-record in front of “Run make -j4”, to measure the work of each compile",
        "Put compilewatch-record in front of the build, to measure the work of each compile",
        "Nothing to add",
    ]


def test_a_job_that_runs_ctest_gets_ctests_line(visitor):
    load([stepped_job("linux", {"Run ctest --test-dir build": 300})])
    page = visitor.page("setup/")
    assert "--output-junit" in page.rows("What each job gives")[0][-1]
    assert page.tree.xpath("string(//*[@id='junit']/pre)").startswith("- run: ctest --test-dir build --output-junit")


def test_the_upload_line_is_the_one_in_the_docs(visitor):
    load([job(0)])
    docs = (Path(__file__).parents[3] / "docs/api.md").read_text("utf-8")
    line = docs[docs.index("curl --fail") :].partition("\n```")[0].replace("acme/widgets", REPO)
    assert visitor.page("setup/").tree.xpath("string(//*[@id='upload']/pre)").endswith(line)
