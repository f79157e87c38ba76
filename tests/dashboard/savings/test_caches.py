import pytest

from dashboard.savings.cache_fixes import fix_for
from dashboard.savings.edits import patch_of
from ingest.workflows.files import WorkflowFile
from tests.dashboard.savings.histories import FILES, build, compiling, listed, plain
from tests.support.builders import load

MB = 2**20
RESTORED = {"tool": "actions/cache", "state": "partial", "key": "ccache-linux-2", "restored_key": "ccache-linux-1"}


def test_a_cold_job_is_told_to_cache_and_later_what_that_saved(command):
    load(compiling(index) for index in range(6))
    [saving] = listed(command)
    assert (saving["kind"], saving["seconds"]) == ("no-cache", 136)
    assert "is an assumption" in str(saving)
    assert "TORCHINDUCTOR_CACHE_DIR" in saving["lines"]
    assert saving["weekly_waiting_seconds"] == saving["weekly_runner_seconds"] == pytest.approx(136 * 28)

    load(compiling(index, warm=index > 6) for index in range(6, 9))
    assert "Promised 2m 16s a run. Too soon" in command("savings", "acme/app")

    load(compiling(index, warm=True) for index in range(9, 15))
    load(compiling(index, 900, warm=True) for index in range(15, 20))  # a later slowdown is another matter
    [taken] = listed(command)
    assert (taken["id"], taken["state"], taken["promised_seconds"]) == (saving["id"], "taken", 136)
    assert (taken["saved_seconds"], taken["saved_runs"]) == (160, 8)


def test_a_job_in_which_a_test_always_fails_is_told_to_cache_too(command):
    records = [compiling(index, conclusion="failure") for index in range(6)]
    for record in records:
        record["measurements"][0]["outcome"] = "failed"
    load(records)
    assert [row["kind"] for row in listed(command)] == ["no-cache"]


def test_a_job_that_just_stops_compiling_took_no_advice(command):
    load(compiling(index) for index in range(6))
    load(compiling(index, 20) for index in range(6, 12))
    assert listed(command) == []


@pytest.mark.parametrize(
    ("changed", "seconds"),
    [(["README.md"], 120 * 0.95), (["src/file_3.cpp"], 100 * 0.95), (["include/common.h"], None)],
)
def test_a_builds_gain_follows_what_commits_change_and_counts_wall_time(command, changed, seconds):
    load(build(index, changed_files=changed) for index in range(5))
    assert [row["seconds"] for row in listed(command)] == ([pytest.approx(seconds)] if seconds else [])


def test_a_cache_that_is_restored_and_never_hits_is_priced_as_a_missing_one(command):
    load(build(index, caches=[RESTORED, {"tool": "ccache", "hits": 0, "misses": 24}]) for index in range(8))
    [saving] = listed(command)
    assert (saving["kind"], saving["seconds"]) == ("idle-cache", pytest.approx(120 * 0.8 * 0.95))
    assert saving["finding"] == command("findings", "acme/app", "--json")[0]["id"]


@pytest.mark.parametrize("cold", [(), (8,), (4, 5, 6)])
def test_a_working_cache_needs_nothing_though_it_is_lost_now_and_then(command, cold):
    def run(index):
        hits = 0 if index in cold else 24
        caches = [
            RESTORED if hits else RESTORED | {"state": "miss"},
            {"tool": "ccache", "hits": hits, "misses": 24 - hits},
        ]
        return build(index, seconds=dict.fromkeys(FILES, 0.1) if hits else None, caches=caches)

    load(map(run, range(9)))
    assert listed(command) == []


def stepped(index, seconds, *caches):
    return plain(
        index,
        "build",
        seconds + 30,
        measurements=[{"kind": "step", "name": "Build", "seconds": seconds}],
        caches=list(caches),
    )


def test_a_job_with_only_steps_is_told_to_keep_its_own_tools_folder(command):
    load(stepped(index, 2400, {"tool": "bazel", "hits": 0, "misses": 400}) for index in range(8))
    [saving], [finding] = listed(command), command("findings", "acme/app", "--json")
    assert saving["seconds"] == finding["seconds_lost"] == pytest.approx(2400 * 0.8 * 0.85)
    assert "--disk_cache" in saving["lines"]


def test_a_cache_that_keeps_being_evicted_is_priced_by_how_often(command):
    def run(index):
        lost = index >= 4 and index % 2 == 0
        return stepped(
            index, 300 if lost else 100, RESTORED | {"state": "miss" if lost else "hit", "saved": lost or None}
        )

    load(map(run, range(14)))
    assert [(row["title"], row["seconds"]) for row in listed(command)] == [("Keep the cache from being evicted", 100)]


def test_a_full_cache_gets_a_patch_that_doubles_its_limit():
    text = "on: push\njobs:\n  build:\n    steps:\n      - uses: hendrikmuhs/ccache-action@v1\n"
    fix = fix_for({"reason": "key-changed", "also": [{"reason": "full", "tool": "ccache", "limit_bytes": 10**9}]}, None)
    workflow = WorkflowFile(".github/workflows/ci.yml", {".github/workflows/ci.yml": text})
    assert "+          max-size: 2G" in patch_of(workflow, "build", fix.edit)


def moving(index, megabytes, work):
    """Restoring and saving each take a second for 20 MB."""
    times = {"Cache ccache": megabytes / 20, "Build with ccache": work, "Post Cache ccache": megabytes / 20}
    cache = RESTORED | {"bytes": megabytes * MB} if megabytes else RESTORED | {"state": "miss"}
    steps = [{"kind": "step", "name": name, "seconds": seconds} for name, seconds in times.items()]
    return plain(index, "build", sum(times.values()), measurements=steps, caches=[cache])


def test_a_cache_that_grew_for_no_gain_is_trimmed(command):
    load([moving(0, 0, 250), *(moving(index, 300 * index, 60) for index in range(1, 12))])
    [saving] = listed(command)
    assert (saving["kind"], saving["title"], saving["seconds"]) == ("heavy-cache", "Trim the cache", 300 - 60)
    assert "It spares 3m 10s" in saving["evidence"]

    load(moving(index, 400, 60) for index in range(12, 15))
    assert [(row["state"], row["saved_seconds"]) for row in listed(command)] == [("taken", 260)]


def test_a_cache_that_costs_more_than_it_spares_is_dropped(command):
    load([moving(0, 0, 100), *(moving(index, 1000, 60) for index in range(1, 8))])
    assert [(row["title"][:4], row["seconds"]) for row in listed(command)] == [("Drop", 60)]


def test_a_large_cache_that_earns_its_keep_is_left_alone(command):
    load([moving(0, 0, 2000), *(moving(index, 300 * index, 1500 - 100 * index) for index in range(1, 12))])
    assert listed(command) == []
