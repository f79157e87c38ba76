import pytest

from dashboard.models import Pin
from dashboard.queries.shared import sampling
from ingest.models import Block, Job, Repository, Run
from tests.dashboard.views.histories import build, cached, cancelled_of_late, night, shards
from tests.support.builders import REPO, TESTS, job, load, pull_job, sha, slowed
from tests.support.visitor import Page

MANY = {f"tests/{'unit' if n % 4 else 'slow'}/test_{n % 2}.py::test_{n:03}": float(n + 1) for n in range(120)}


def job_path(repository, name="test"):
    return f"jobs/{repository.streams.get(name=name).pk}/"


def item_page(visitor, repository, text="test_11", **query):
    return visitor.page(
        visitor.page(job_path(repository), q=text).tree.xpath("//*[@id='items']//td/a/@href")[0], **query
    )


def names(page):
    return [row[0].rpartition("::")[2] for row in page.rows("Items")]


def traces(figure):
    return {trace.get("name"): trace for trace in figure["data"]}


def test_items_are_searched_sorted_and_paged(visitor):
    path = job_path(load(job(index, slowed(9 if index > 2 else 1, 7, seconds=MANY), noise=0) for index in range(6)))
    assert names(visitor.page(path))[:2] == ["test_119", "test_118"]
    assert len(names(visitor.page(path, page=3))) == 20
    assert names(visitor.page(path, sort="typical"))[0] == "test_000"
    assert names(visitor.page(path, sort="-name"))[0] == "test_119"
    assert visitor.page(path, sort="-change").rows("Items")[0][2:] == ["1m 12s", "1m 12s", "+1m 04s"]
    assert names(visitor.page(path, q="SLOW test_11")) == ["test_116", "test_112"]
    assert "No test matches" in visitor.page(path, q="nothing").text
    assert [row["typical_seconds"] for row in visitor.csv(f"{path}items.csv", q="slow test_11")] == ["117.0", "113.0"]
    assert len(visitor.csv(f"{path}items.csv")) == 120


def test_time_is_summed_by_file_and_a_file_filters_the_table(visitor):
    page = visitor.page(job_path(load([job(0, MANY, noise=0)])))
    assert page.rows("Where the time goes")[0] == ["tests/unit/test_1.py", "", "60", "1h 01m"]
    assert len(names(visitor.page(page.link("tests/slow/test_0.py").removesuffix("#items")))) == 30


def test_steps_stand_apart_from_tests(visitor):
    record = job(0, queued_seconds=42)
    record["measurements"].append({"kind": "step", "name": "Install", "seconds": 95})
    path = job_path(load([record]))
    page = visitor.page(path)
    assert page.stat("Queue time") == "42.0 s"
    assert page.rows("Longest steps") == [["Install", "", "1m 35s"]]
    assert len(names(page)) == len(TESTS)
    assert names(visitor.page(path, kind="step")) == ["Install"]


def test_a_job_that_is_stored_again_shows_its_new_times(visitor):
    path = job_path(load([job(0, {"a": 1.0, "b": 2.0}, noise=0)]))
    assert names(visitor.page(path)) == ["b", "a"]
    load([job(0, {"a": 2.0, "b": 1.0}, noise=0)])
    assert names(visitor.page(path)) == ["a", "b"]


def test_a_rerun_of_one_shard_keeps_the_others(visitor):
    page = visitor.page(job_path(load([*shards(0), shards(0, attempt=2)[0]]), "test"))
    assert len(names(page)) == len(TESTS)
    assert len(traces(page.figures[0])["Wall time"]["y"]) == 1


@pytest.mark.parametrize(
    ("jobs", "advised"),
    [
        ([cached(index, cold=True, caches=[]) for index in range(3)], True),
        ([cached(index, cold=not index) for index in range(3)], False),
        ([night(index, name="test") for index in range(3)], False),
    ],
    ids=["always cold", "cached", "a benchmark"],
)
def test_an_always_cold_job_is_shown_how_to_cache(visitor, jobs, advised):
    path = job_path(load(jobs))
    assert ("TORCHINDUCTOR_CACHE_DIR" in visitor.page(path).text) == advised
    assert ("Keep the compile cache" in visitor.page("").text) == advised


def test_a_job_that_only_pull_requests_run_shows_those_runs(visitor):
    repository = load([job(0, name="main only"), pull_job(4, 0)])
    page = visitor.page(visitor.page("").link("CI / test"))
    assert "pull request and on-demand runs" in page.text
    assert item_page(visitor, repository).stat("Latest") != "–"


def test_thinned_runs_keep_their_totals(visitor):
    repository = load(job(index) for index in range(4))
    item = visitor.page("").link("test_11")
    Block.objects.filter(job__run__number__lt=3).delete()
    Job.objects.filter(run__number__lt=3).update(thinned=True)
    assert len(traces(visitor.page(job_path(repository)).figures[0])["Wall time"]["y"]) == 4
    assert "totals of 2 older runs" in visitor.page(item).text
    Block.objects.all().delete()
    Job.objects.update(thinned=True)
    assert "Only totals are left" in visitor.page(job_path(repository)).text
    assert "Not measured in this period" in visitor.page(item).text


@pytest.mark.parametrize("counters", [True, False])
def test_an_items_cold_and_warm_runs_are_apart_each_in_its_band(visitor, counters):
    jobs = [cached(index, cold=index % 4 == 1, noise=0.02) for index in range(20)]
    for row in (row for record in jobs for row in record["measurements"] if not counters):
        del row["cache_hits"], row["cache_misses"]
    figure = item_page(visitor, load(jobs)).figures[1]
    warm, cold = traces(figure)["Warm"], traces(figure)["Cold"]
    assert cold["x"] == [1, 5, 9, 13, 17]
    assert len(warm["x"]) == 15
    bands = [trace["y"] for trace in figure["data"] if trace.get("name") == "Would pass"]
    assert [(min(band) < usual < max(band) < 1.5 * usual) for band, usual in zip(bands, (42, 168), strict=True)] == [
        True
    ] * 2


def test_a_spike_that_would_pass_lies_within_the_band(visitor):
    repository = load(job(index, slowed(2 if index in (20, 50) else 1, 11)) for index in range(80))
    [band] = [
        trace["y"] for trace in item_page(visitor, repository).figures[0]["data"] if trace.get("name") == "Would pass"
    ]
    assert max(band) > 2 * 42
    assert load([pull_job(1, 79, slowed(2, 11))]).comparisons.get().verdict != "regression"


def test_changes_pins_and_upgrades_are_marked_where_they_happened(visitor):
    repository = load(
        job(index, slowed(2 if index >= 14 else 1, 11), environment={"torch": "2.9" if index >= 6 else "2.8"})
        for index in range(20)
    )
    Pin.objects.create(repository=repository, run=repository.runs.get(sha=sha(3)), note="the release")
    marks = traces(item_page(visitor, repository).figures[0])
    assert [marks[name]["x"] for name in ("Baseline pin", "Dependency change", "Finding")] == [[3], [6], [14]]
    assert "torch 2.8 → 2.9" in marks["Dependency change"]["hovertext"][0]
    assert marks["Finding"]["customdata"] == [repository.findings.get().get_absolute_url()]
    assert "Finding" not in traces(item_page(visitor, repository, "test_01").figures[0])


def test_a_sampled_history_keeps_both_sides_of_a_step(visitor, monkeypatch):
    monkeypatch.setattr(sampling, "MOST_RUNS", 8)
    monkeypatch.setattr(sampling, "LEAST_RUNS", 8)
    page = item_page(visitor, load(job(index, slowed(2 if index >= 17 else 1, 11), noise=0) for index in range(40)))
    line = traces(page.figures[0])["Runs"]
    step = line["y"].index(84)
    assert [sha(16)[:7] in line["hovertext"][step - 1], sha(17)[:7] in line["hovertext"][step]] == [True, True]
    assert "8 of 40 runs" in page.text


def test_an_item_shows_its_breaks_its_failure_and_its_other_jobs(visitor, admin_user):
    visitor.client.force_login(admin_user)
    jobs = [job(0), job(1), job(1, slowed(2), "windows", 0), job(1, {"other": 1.0}, "lint")]
    reasons = {
        "break_reasons": [{"reason": "Tensor.item()", "file": "net.py", "line": 7}],
        "recompile_reasons": ["size"],
    }
    jobs[1]["measurements"][11] |= {
        "graph_breaks": 2,
        "recompiles": 1,
        "outcome": "failed",
        "message": "boom",
    } | reasons
    page = item_page(visitor, load(jobs))
    assert page.stat("Graph breaks") == "2"
    assert page.texts("//ul/li") == ["Graph break: Tensor.item() net.py:7", "Recompile: size"]
    assert page.texts("//pre") == ["boom"]
    assert traces(page.figures[0])["Failed"]["x"] == [1]
    assert page.rows("In other jobs") == [["CI / windows", "1m 24s", "–"]]
    assert "Too little history" in page.text


def test_a_point_leads_to_its_run_commit_and_log(visitor):
    repository = load([job(0, job_id=77, noise=0)])
    Repository.objects.update(html_url="https://github.com/acme/app")
    Run.objects.update(from_github=True)
    page = item_page(visitor, repository)
    assert page.link("Commit") == f"https://github.com/acme/app/commit/{sha(0)}"
    assert page.link("Log") == "https://github.com/acme/app/actions/runs/1/job/77"
    assert sha(0)[:7] in Page(visitor.client.get(traces(page.figures[0])["Runs"]["customdata"][0])).text
    [row] = visitor.csv(page.link("CSV"))
    assert (row["sha"], row["seconds"], row["compile_seconds"]) == (sha(0), "42.0", "")


def test_a_job_and_its_items_leave_unfinished_runs_out(visitor):
    repository = load(cancelled_of_late())
    page = visitor.page(job_path(repository))
    assert [page.stat(name) for name in ("Wall time", "Compile time")] == ["6m 42s", "6m 12s summed"]
    assert "The last 2 runs were cancelled or failed" in page.text
    assert traces(page.figures[0])["Did not end well"]["x"] == [8, 10, 11]
    assert page.rows("Longest steps") == [["Test", "", "6m 20s"]]
    assert [row[3:5] for row in page.rows("Items")][-1] == ["20.0 s", "0 s"]
    assert "Gone" not in page.text
    assert visitor.page(page.tree.xpath("//td/a[.='Test']/@href")[0]).stat("Typical") == "6m 20s"


def test_items_that_are_gone_come_last_and_a_seldom_one_has_not_gone(visitor):
    def ran(index):
        return {"kept": 10.0} | ({"deleted": 300.0} if index < 6 else {}) | ({} if index % 4 else {"weekly": 50.0})

    path = job_path(load(job(index, ran(index), noise=0) for index in range(11)))
    for sort, first in (("-typical", ["weekly", "kept"]), ("name", ["kept", "weekly"])):
        assert names(visitor.page(path, sort=sort)) == [*first, "Gone: not in the latest runs", "deleted gone"]


def test_an_items_typical_time_is_the_same_in_its_table_its_page_and_the_api(visitor):
    times = [*[10.0] * 40, 50.0, 50.0, 30.0, 10.0, 20.0]
    repository = load(job(index, {"a": seconds}, noise=0) for index, seconds in enumerate(times))
    [listed] = visitor.get(f"/api/v1/repos/{REPO}/streams/{repository.streams.get().pk}/series").json()
    assert (listed["typical_seconds"], listed["change_seconds"]) == (30, 20)
    assert visitor.page(job_path(repository)).rows("Items")[0][3:] == ["30.0 s", "+20.0 s"]
    assert item_page(visitor, repository, "a").stat("Typical") == "30.0 s"


def test_a_build_with_one_quick_test_opens_on_its_units(visitor):
    record = build(0)
    record["measurements"].append({"kind": "test", "name": "smoke", "seconds": 0.02})
    assert names(visitor.page(job_path(load([record]), "build")))[0] == "src/registry.cpp.o"


def test_the_csv_marks_items_that_are_gone(visitor):
    fewer = dict(list(TESTS.items())[1:])
    path = job_path(load(job(index, TESTS if index < 3 else fewer) for index in range(6)))

    gone = {row["name"]: row["gone"] for row in visitor.csv(f"{path}items.csv")}
    assert [name for name, mark in gone.items() if mark.lower() == "true"] == list(TESTS)[:1]


def test_an_items_runs_have_its_work_and_mark_those_that_were_partly_cached(visitor):
    records = [cached(index, cold=index == 0) for index in range(5)]
    for index, record in enumerate(records):
        record["measurements"][11] |= {"graph_nodes": 410 + index, "cpu_seconds": 3}
    records[3]["measurements"][11] |= {"cache_hits": 1, "cache_misses": 1}
    page = item_page(visitor, load(records))

    rows = visitor.csv(page.link("CSV"))
    assert [row["partly_cached"].lower() for row in rows] == ["false", "false", "false", "true", "false"]
    assert page.text.count("Partly cached") == 1
    [sizes] = [found for found in map(traces, page.figures) if "Graph nodes" in found]
    assert (list(sizes), sizes["Graph nodes"]["y"]) == (["Graph nodes"], [410, 411, 412, 413, 414])
    assert "CPU time of compiling" in page.text
