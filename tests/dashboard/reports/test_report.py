from datetime import timedelta

import pytest

from dashboard.models import Finding
from ingest.errors import InputError
from tests.dashboard.bot.scenes import BASE, SLOWER, main_history
from tests.support.builders import REPO, START, TESTS, job, load, pull_job, sha, slowed, triage

NAMES = list(TESTS)


@pytest.fixture
def report(command):
    return lambda *more, pull=1: command("report", REPO, "--pull", pull, *more)


def failing(record, *positions):
    for position in positions:
        record["measurements"][position]["outcome"] = "failed"
    return record


def test_a_regression_reads_verdict_first(report, settings):
    settings.PUBLIC_URL = "https://ci.example"
    load([*main_history(noise=0), pull_job(1, BASE, SLOWER | {"tests/test_app.py::test_new": 6}, noise=0)])
    finding = Finding.objects.get(pull=1)
    blocks = report().split("\n\n")
    assert blocks.pop(2) == "Wall time: **6m 42s → 8m 12s**, +1m 30s (+22%) against its usual time."
    added, sensitivity = blocks[blocks.index("#### Notes") + 1].splitlines()
    assert added == "- New: `tests/test_app.py::test_new`, taking 6.0 s."
    assert sensitivity.startswith("- One run can detect a slowdown of 16% or more in this job")
    assert blocks[:3] == [
        "### 🔴 Slower: this pull request costs 1m 24s a run",
        "**Action needed:** fix it, or say why it is worth the cost.",
        "Everything timed, added up: 6m 12s → 7m 42s, +1m 30s (+24%).",
    ]
    assert blocks[3].splitlines()[2:4] == ["| Code | +1m 24s | ████████████ |", "| Added items | +6.0 s | █ |"]
    assert blocks[5].startswith(f"**[Slower](https://ci.example/r/acme/app/findings/{finding.pk}/)** in `test`")
    assert f"`{NAMES[11]}`" in blocks[5]
    assert blocks[-2] == (
        f"<sub>Head `{sha('pull 1 0')[:7]}` · baseline `{sha(BASE)[:7]}` on `main`"
        " · [full comparison](https://ci.example/r/acme/app/pulls/1/) · compilewatch</sub>"
    )


def test_several_jobs_add_up_and_the_worst_verdict_wins(report):
    pulled = [pull_job(1, BASE, SLOWER), pull_job(1, BASE, slowed(0.3, 10), name="gpu")]
    load([*main_history(), *main_history(name="gpu"), *pulled])
    found = report("--json")
    assert {part["job"]: part["verdict"] for part in found["jobs"]} == {"test": "regression", "gpu": "improvement"}
    assert (found["verdict"], found["before"]) == ("regression", pytest.approx(2 * sum(TESTS.values()), rel=0.02))
    assert sum(found["breakdown"].values()) == pytest.approx(found["after"] - found["before"], abs=0.02)
    assert [finding["type"] for finding in found["findings"]] == ["regression", "improvement"]


def test_fail_on_sets_the_exit_status_until_a_maintainer_accepts(report, admin_user):
    load([*main_history(), pull_job(1, BASE, SLOWER), pull_job(2, BASE)])
    assert "No slowdown" in report("--fail-on", "regression", pull=2)
    with pytest.raises(SystemExit, match="1"):
        report("--fail-on", "regression")
    triage(Finding.objects.get(pull=1), "accepted", "worth it")
    assert "A maintainer has accepted this." in report("--fail-on", "regression")


def test_a_cold_cache_is_explained_and_blames_no_one(report):
    def cached(record, state):
        counters = {"cache_hits": 2, "cache_misses": 0} if state == "hit" else {"cache_hits": 0, "cache_misses": 2}
        record["measurements"] = [row | counters for row in record["measurements"]]
        return record | {"caches": [{"tool": "actions/cache", "state": state, "key": "inductor-1"}]}

    load([*(cached(record, "hit") for record in main_history()), cached(pull_job(1, BASE, slowed(5)), "miss")])
    comment = report("--fail-on", "regression")
    assert comment.startswith("### ⚪ Can't tell")
    assert "Running the base again with an empty cache would settle it." in comment


def test_splitting_a_file_is_faster_though_the_sum_rises(report):
    def built(record, units):
        rows = [{"kind": "unit", "name": name, "seconds": seconds, "start": 0} for name, seconds in units.items()]
        return record | {"measurements": rows, "seconds": max(units.values()) + 20}

    small = {f"src/part_{letter}.cpp.o": 20.0 for letter in "abcdefgh"}
    parts = {f"gen/bindings_{index}.cpp.o": 90.0 for index in range(5)}
    history = [built(record, small | {"gen/bindings.cpp.o": 360.0}) for record in main_history()]
    load([*history, built(pull_job(1, BASE), small | parts)])
    assert report().startswith(
        "### 🟢 Faster: this pull request saves 4m 30s a run\n\nNo action needed. There is more to compile"
    )


def test_new_failures_stand_apart_from_inherited_ones(report):
    history = [failing(job(index), *[0] * (index > 5)) for index in range(BASE + 1)]
    load([*history, failing(pull_job(1, BASE), 0, 1)])
    new, inherited = report().split("<summary>Inherited")
    assert new.startswith("### 🟠 1 new failure, and no slowdown")
    assert NAMES[1] in new
    assert NAMES[0] not in new
    assert NAMES[0] in inherited.partition("</details>")[0]


def test_a_job_last_seen_at_an_earlier_commit_is_named_but_not_counted(report):
    first = [pull_job(1, BASE), pull_job(1, BASE, SLOWER, name="gpu")]
    load([*main_history(), *main_history(name="gpu"), *first, pull_job(1, BASE, push=1)])
    assert (report("--json")["verdict"], report("--json")["sha"]) == ("neutral", sha("pull 1 1"))
    assert f"not counted:** `gpu` (regression at {sha('pull 1 0')[:7]})" in report()


def test_a_late_rerun_of_an_old_commit_does_not_take_over(report):
    again = pull_job(1, BASE, SLOWER, attempt=2, started=(START + timedelta(days=2)).isoformat())
    load([*main_history(), pull_job(1, BASE, SLOWER), pull_job(1, BASE, push=1), again])
    assert (report("--json")["verdict"], report("--json")["sha"]) == ("neutral", sha("pull 1 1"))


def test_a_job_without_data_is_named_and_removes_no_time(report):
    load([*main_history(), *main_history(name="gpu"), pull_job(1, BASE), pull_job(1, BASE, {}, name="gpu")])
    assert "**Without data:** `gpu`" in report()
    assert report("--json")["breakdown"]["removed"] == 0


def test_it_says_when_the_baseline_is_missing(report):
    load([pull_job(1, BASE)])
    assert report().startswith("### ⚪ No verdict: there is no baseline")
    assert "**No baseline** for `test`" in report()
    assert report("--json")["baseline"]["sha"] is None


def test_it_says_when_the_baseline_is_old(report):
    late = pull_job(1, BASE, base_sha=sha("unmeasured"), started=(START + timedelta(days=9)).isoformat())
    load([*main_history(), late])
    assert "**Old baseline** for `test`: it ran 8 days before this run." in report()
    assert "the nearest measured" in report()


def test_an_unknown_pull_request_is_bad_usage(report):
    load(main_history())
    with pytest.raises(InputError, match="no run of pull request 7"):
        report(pull=7)


def test_a_slowdown_that_came_with_a_dependency_is_put_as_a_question(report):
    def benchmark(record, triton):
        rows = [
            {"kind": "model", "name": f"Model{n}", "compile_seconds": row["seconds"], "params": {"dtype": "float32"}}
            for n, row in enumerate(record["measurements"])
        ]
        return record | {"measurements": rows, "environment": {"TRITON_COMMIT_ID": triton}}

    history = [benchmark(record, "3.2.0") for record in main_history()]
    load([*history, benchmark(pull_job(1, BASE, slowed(1.5, *range(3, 12))), "3.3.0")])
    headline, action, *_ = report().split("\n\n")
    assert headline.endswith("a run: the environment changed")
    assert action == "**Please check** whether this pull request brought that about."
    assert "`TRITON_COMMIT_ID` went from 3.2.0 to 3.3.0" in report()
    assert "| `Model11 [float32]` |" in report()
