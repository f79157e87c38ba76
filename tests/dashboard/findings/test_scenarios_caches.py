from datetime import timedelta

import pytest

from ingest.models import CacheUsage, Repository
from tests.dashboard.findings.scenarios import REPO, START, TESTS, findings, job, load, on_pull, outline, report, sha

pytestmark = pytest.mark.django_db

PREFIX, WARM = "inductor-py3.11-avx512", sum(TESTS.values())


def run(index, cold=False, prefix=PREFIX, slowdown=4, cache=None, **fields):
    restore = {"state": "miss"} if cold else {"state": "partial", "restored_key": f"{prefix}-{sha(index - 1)}"}
    restore |= {"tool": "actions/cache", "key": f"{prefix}-{sha(index)}"} | (cache or {})
    return job(index, speed=slowdown if cold else 1, caches=[restore], **fields)


def list_entry(ref, key, gone):
    """What the Actions cache API showed of a repository whose quota is full."""
    repository, saved = Repository.objects.ensure(REPO), START + timedelta(hours=9, minutes=30)
    times = {"created_at": saved, "last_accessed_at": saved, "gone_since": saved if gone else None}
    repository.cache_entries.create(github_id=1, key=key, ref=ref, size_bytes=2**30, **times)
    CacheUsage.objects.create(repository=repository, used_bytes=10 * 2**30, limit_bytes=10 * 2**30, read_at=saved)


def test_consecutive_misses_are_one_finding_that_the_cache_s_return_closes():
    load(run(index, cold=10 <= index < 15) for index in range(22))
    assert outline() == [("cache-miss", 10, "closed")]
    [miss] = findings()
    assert (miss["cause"], miss["seconds_lost"]) == ("cache", pytest.approx(3 * WARM, rel=0.1))


def test_a_cache_that_keeps_missing_is_one_finding_across_windows():
    load(run(index, cold=10 <= index < 215 and index % 3 == 1, cache={"saved": True}) for index in range(230))
    assert outline() == [("cache-miss", 10, "closed")]
    assert "may have been evicted" in findings()[0]["summary"]


def test_a_miss_that_costs_under_thirty_seconds_is_no_finding():
    load(run(index, cold=index == 10, slowdown=1.01) for index in range(14))
    assert outline() == []


@pytest.mark.parametrize("cold_runs", [1, 14], ids=["a first fill", "always cold"])
def test_a_cache_that_never_helped_before_raises_no_alarm(cold_runs):
    load(run(index, cold=index < cold_runs) for index in range(14))
    assert outline() == []


def test_the_part_of_the_key_that_changed_is_named():
    load(run(index, index == 10, PREFIX if index < 10 else "inductor-py3.12-avx512") for index in range(14))
    assert "py3.11 became py3.12" in findings()[0]["summary"]


def test_a_key_that_never_repeats_is_named_and_stays_open():
    load(run(index, index >= 10, PREFIX if index < 10 else f"inductor-17{index}00-avx512") for index in range(16))
    assert outline() == [("cache-miss", 10, "open")]
    assert "never repeats" in findings()[0]["summary"]


def test_eviction_from_a_full_quota_is_named():
    list_entry("refs/heads/main", f"{PREFIX}-{sha(9)}", gone=True)
    load(run(index, cold=index == 10) for index in range(11))
    assert "evicted: the repository's caches fill 10 GB" in findings()[0]["summary"]


def test_an_entry_saved_only_on_another_branch_is_named():
    list_entry("refs/pull/4/merge", f"inductor-v2-{sha('pull 4')}", gone=False)
    load(run(index, index == 10, PREFIX if index < 10 else "inductor-v2") for index in range(11))
    assert "saved only on refs/pull/4/merge" in findings()[0]["summary"]


def test_a_failed_save_is_named():
    failed = {"saved": False, "error": "no space left on device"}
    load(run(index, cold=index == 10, cache=failed if index == 9 else None) for index in range(11))
    assert "failed to save it: no space left on device" in findings()[0]["summary"]


def test_calls_that_became_uncacheable_and_stayed_so_are_a_cache_miss():
    def compiled(index):
        bypassing = 8 if index >= 10 else 0
        units = {f"src/f{unit}x.o": 20.0 if unit < bypassing else 0.1 for unit in range(30)}
        statistics = {"tool": "sccache", "hits": 30 - bypassing, "misses": 0, "uncacheable": bypassing}
        return job(index, units, each={name: {"kind": "unit"} for name in units}, caches=[statistics])

    load(map(compiled, range(16)))
    assert outline() == [("cache-miss", 10, "open")]
    assert "could not cache 8 calls" in findings()[0]["summary"]


def test_a_miss_of_pip_s_cache_excuses_no_slow_test():
    slow = {name: seconds * (3 if name.endswith("05") else 1) for name, seconds in TESTS.items()}
    pip = [[{"tool": "actions/cache", "state": state, "key": "pip-linux-1"}] for state in ("hit", "miss")]
    load([*(job(index, caches=pip[0]) for index in range(12)), job(12, slow, caches=pip[1], **on_pull(1, 11))])
    assert [(found["type"], found["cause"]) for found in findings(1)] == [("regression", "code")]


def test_a_pull_request_that_only_loses_the_cache_is_not_blamed():
    load([*map(run, range(10)), run(10, cold=True, **on_pull(1, 9))])
    assert [found["type"] for found in findings(1)] == ["cache-miss"]
    assert (report(1)["verdict"], report(1)["blocking"]) == ("inconclusive", False)
