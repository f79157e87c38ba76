"""The common ways to lose a cache, each with its reason and cost; and the real slowdowns that they must not hide."""

from dataclasses import replace

import pytest

from dashboard.analysis.branch import find_ends
from dashboard.analysis.compare import compare
from dashboard.analysis.model.context import Context
from dashboard.wording.findings import word
from ingest.schema.results import ACTIONS_CACHE, Cache, Measurement
from tests.dashboard.analysis.small_streams import Stream, job, sha
from tests.dashboard.analysis.suites import compared, judged, steps, told

GB = 2**30


def building(index, seconds, *caches, **facts):
    return steps(index, {"Checkout": 9, "Build": seconds, "Test": 20}, caches=list(caches), **facts)


def rolling(index, stem="ccache-gcc", before=None, **fields):
    return Cache(ACTIONS_CACHE, "partial", f"{stem}-{sha(index)}", f"{before or stem}-{sha(index - 1)}", **fields)


def ccache(hits, **fields):
    return Cache("ccache", hits=hits, misses=400 - hits, **fields)


def by_hits(index, hits, *restores, **fields):
    return building(index, 50 + 2 * (400 - hits), *restores or [rolling(index)], ccache(hits, **fields))


def changing(runs, files=("src/a.cpp",)):
    stream = Stream()
    for one in runs:
        stream.add(one, changed_files=list(files))
    return stream


def only(runs):
    [event] = judged(runs)
    assert (event.type, event.cause) == ("cache-miss", "cache")
    return event, " ".join(word(event)[:2])


@pytest.mark.parametrize("tool", ["ccache", "sccache", "gradle", "bazel"])
def test_a_cache_that_nothing_restores(tool):
    event, text = only(changing(building(i, 2400, Cache(tool, hits=0, misses=400)) for i in range(8)))
    assert event.seconds_lost == pytest.approx(2400 * 0.8 * 0.85, rel=0.05)
    assert f"no restore of {tool}'s cache" in text
    assert "Assuming 80% hits" in text


def test_a_short_build_needs_no_cache():
    assert judged(building(i, 30, ccache(0)) for i in range(8)) == []


def test_shards_that_are_restored_and_never_hit_lose_their_sum():
    runs = ([building(i, 1000, rolling(i), ccache(0), shard=shard) for shard in (1, 2)] for i in range(12))
    event, text = only(changing(runs))
    assert event.seconds_lost == pytest.approx(2 * 680, rel=0.05)
    assert "did not help in 12 runs" in text


def test_a_restore_key_that_bridges_two_compilers():
    def at(index):
        restore = rolling(index, f"ccache-clang{17 + (index >= 12)}", f"ccache-clang{17 + (index > 12)}")
        return by_hits(index, 0 if index == 12 else 390, restore)

    event, text = only(changing(map(at, range(16))))
    assert "saved for clang17, where this run asked for clang18" in text
    assert event.evidence["last_good_key"] == f"ccache-clang17-{sha(11)}"


def test_a_restore_step_that_was_taken_out():
    runs = (by_hits(i, 390) if i < 12 else building(i, 850, ccache(0)) for i in range(18))
    assert "no longer restores it" in only(changing(runs))[1]


def test_a_cache_that_never_helps_hides_no_slowdown():
    found = judged(changing(building(i, 2400 if i < 12 else 3600, ccache(0)) for i in range(24)))
    assert told(found) == [("cache-miss", "cache", 0, None), ("regression", "code", 12, None)]


def test_a_rebuild_is_no_loss_even_in_a_full_cache():
    runs = (by_hits(i, 0 if i == 12 else 390, used_bytes=GB, limit_bytes=GB) for i in range(16))
    assert judged(changing(runs, ["src/all.h"])) == []


@pytest.mark.parametrize("warm", [0, 12])
def test_every_save_fails_for_its_size(warm):
    def at(index):
        if index < warm:
            return by_hits(index, 390)
        restore = Cache(ACTIONS_CACHE, "miss", f"ccache-gcc-{sha(index)}", saved=False, oversize_bytes=11 * GB)
        return by_hits(index, 0, restore)

    event, text = only(map(at, range(20)))
    assert "at 11 GB, it is over the size limit" in text
    assert "never repeats" not in text
    assert event.seconds_lost > 500


def test_a_refusal_late_in_the_streak_is_told_on_a_pull_request_too():
    def at(index):
        cache = Cache("bazel", hits=160, misses=40) if index < 12 else Cache("bazel", hits=0, misses=200)
        return building(index, 120 if index < 12 else 540, replace(cache, remote_error="403 Forbidden" * (index == 15)))

    assert "403 Forbidden" in only(map(at, range(18)))[1]
    [event] = compared(map(at, range(18)), at(18)).events
    assert event.inherited
    assert "403 Forbidden" in word(event).summary


def test_hits_that_sink_in_a_full_cache_cost_what_they_have_come_to():
    hits = [390] * 12 + list(range(370, 100, -30)) + [100] * 8
    full = {"used_bytes": GB, "limit_bytes": GB}
    event, text = only(changing(by_hits(i, count, **full if i >= 12 else {}) for i, count in enumerate(hits)))
    assert "ccache is full (1 GB of its 1 GB size limit)" in text
    assert event.seconds_lost == pytest.approx(580, rel=0.15)


@pytest.mark.parametrize("fault", [{"used_bytes": GB, "limit_bytes": GB}, {"remote_error": "403 Forbidden"}])
def test_a_fault_that_costs_no_hits_excuses_no_slowdown(fault):
    runs = (building(i, 600 if i >= 15 else 200, ccache(390, **fault if i >= 15 else {})) for i in range(25))
    assert told(judged(runs)) == [("regression", "code", 15, None)]


EVICTED = {12, 14, 15, 18, 20, 21, 23, 26, 28}


def rust(index, slower=0):
    lost = index in EVICTED
    restore = Cache(ACTIONS_CACHE, "miss" if lost else "hit", "v0-rust-stable-1a2b", saved=lost or None)
    return building(index, (243 if lost else 110) + slower, restore)


def test_an_unchanged_key_that_keeps_missing_is_one_finding_until_it_stops():
    event, text = only(map(rust, range(30)))
    assert (event.first, event.end, event.paid_share) == (12, None, 0.5)
    assert "in 9 of 18 runs" in text
    assert "may have been evicted" in text
    stream = Stream.of(map(rust, range(40)))
    assert only(stream)[0].end == 29
    assert find_ends([event], stream.history(19), Context()) == [10]


def test_a_few_keys_that_changed_in_turn_are_each_a_finding():
    def with_key(index):
        lost, key = index in (12, 17, 22), f"rust-1.{sum(index >= since for since in (12, 17, 22))}"
        return building(index, 243 if lost else 110, Cache(ACTIONS_CACHE, "miss" if lost else "hit", key))

    assert [event.first for event in judged(map(with_key, range(30)))] == [12, 17, 22]


def test_evictions_hide_no_slowdown():
    found = judged(rust(index, 100 * (index >= 22)) for index in range(36))
    assert [event.type for event in found] == ["cache-miss", "regression"]
    assert found[0].seconds_lost == pytest.approx(133, rel=0.15)


def test_a_key_that_hashes_every_source():
    def at(index):
        return building(
            index, 520, Cache(ACTIONS_CACHE, "miss", f"xcode-{sha(-index - 1)}", restore_keys=[], saved=True)
        )

    event, text = only(map(at, range(10)))
    assert "the step has no restore-keys" in text
    assert "List xcode- under restore-keys" in text
    assert event.seconds_lost > 300


def languages(index, seconds, hits, calls=40):
    counts = {"C/C++": {"hits": 1990, "misses": 10}, "CUDA": {"hits": hits, "misses": calls - hits}}
    return building(index, seconds, Cache("sccache", hits=1990 + hits, misses=10 + calls - hits, languages=counts))


def test_one_language_stops_hitting():
    event, text = only(languages(i, *(900, 0) if i >= 15 else (200, 40)) for i in range(25))
    assert "Hits for CUDA fell from 100% to 0%, yet 98% of all calls hit" in text
    assert event.seconds_lost == pytest.approx(700, rel=0.1)


def test_a_language_excuses_no_slowdown_but_its_own():
    later = judged(languages(i, 200 + 700 * (i >= 12) + 900 * (i >= 22), 40 * (i < 12)) for i in range(32))
    assert told(later) == [("cache-miss", "cache", 12, None), ("regression", "code", 22, None)]
    tiny = judged(languages(i, 900 if i >= 15 else 200, 2 * (i < 15), calls=2) for i in range(25))
    assert told(tiny) == [("regression", "code", 15, None)]
    assert compared((languages(i, 200, 40) for i in range(15)), languages(15, 900, 0)).verdict == "inconclusive"


LAYERS = {"WORKDIR /app": 1, "RUN apt-get install -y g++": 90, "RUN pip install -r needs.txt": 200, "RUN make": 60}


def image(cached, make=60):
    rows = [
        Measurement("unit", name, "passed", seconds * (at >= cached), cache_hits=at < cached, cache_misses=at >= cached)
        for at, (name, seconds) in enumerate((LAYERS | {"RUN make": make}).items())
    ]
    return job(rows, caches=[Cache("buildx", hits=cached, misses=4 - cached)])


@pytest.mark.parametrize(("cached", "said", "cost"), [(0, "none of its layers", 291), (2, "pip install", 200)])
def test_docker_layers_that_are_cold_in_most_runs(cached, said, cost):
    event, text = only(changing(image(cached if index % 4 else 3) for index in range(24)))
    assert said in text
    assert (event.seconds_lost, event.paid_share) == pytest.approx((cost, 0.75), rel=0.1)


def test_layers_after_a_changed_file_are_a_rebuild_and_may_still_slow_down():
    stream = changing(image(3, 60 if index < 12 else 200) for index in range(20))
    stream.add(image(0, 200), changed_files=["Dockerfile"])
    assert told(judged(stream)) == [("regression", "code", 12, None)]


def test_a_lost_package_cache_has_its_own_reason():
    def at(index):
        pip = Cache(ACTIONS_CACHE, "miss" if index == 12 else "hit", f"pip-py3.{11 + (index >= 12)}")
        return steps(index, {"Install": 200 if index == 12 else 10, "Test": 300}, caches=[pip])

    assert "py3.11 became py3.12" in only(map(at, range(16)))[1]


@pytest.mark.parametrize(
    ("path", "cause"),
    [
        (".ci/ci_commit_pins/huggingface-requirements.txt", "environment"),
        ("dev_requirements.in", "environment"),
        ("ci/commit_pins/timm.txt", "environment"),
        ("CMakeLists.txt", "code"),
        ("pins/CMakeLists.txt", "code"),
        ("app/build.gradle.kts", "code"),
    ],
)
def test_the_one_file_that_changed_is_named(path, cause):
    stream = changing(building(index, 200) for index in range(15))
    stream.head = 15
    stream.add(building(15, 900), pull=7, changed_files=[path, "README.md"])
    [event] = compare(stream.history(), 15, Context()).events
    assert event.cause == cause
    assert f"with a change to {path}" in word(event).summary
