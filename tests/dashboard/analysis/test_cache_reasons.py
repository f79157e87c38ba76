from dataclasses import replace
from datetime import timedelta
from types import SimpleNamespace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dashboard.analysis.detectors.caches.reasons import explain_miss
from dashboard.analysis.model.cache_keys import mark_keys
from dashboard.analysis.model.context import Context, StoredCache
from dashboard.wording.caches import why_missed
from dashboard.wording.findings import PULL_REQUEST
from dashboard.wording.text import Words
from ingest.schema.results import Cache
from tests.dashboard.analysis.small_streams import START, Stream, job, sha

PREFIX, GB = "inductor-py3.11-avx512", 2**30


def restore(state, key, restored=None, **fields):
    return Cache("actions/cache", state, key, restored, **fields)


def cached(*caches, **facts):
    return job([], caches=list(caches), **facts)


def rolling(runs=4):
    """Each run saves under its own sha and restores by prefix."""
    return Stream.of(cached(restore("partial", f"{PREFIX}-{sha(i)}", f"{PREFIX}-{sha(i - 1)}")) for i in range(runs))


def missed(prefix=PREFIX, **facts):
    return rolling().add(cached(restore("miss", f"{prefix}-{sha(4)}")), **facts)


def entry(key=f"{PREFIX}-earlier", ref="refs/heads/main", gone=False):
    saved = START + timedelta(hours=3)
    return StoredCache(key, ref, GB, saved, saved, saved + timedelta(hours=5) if gone else None)


def explain(stream, point=-1, **context):
    evidence = explain_miss(stream.history(), [(point % len(stream.points), 0)], Context(**context))
    words = why_missed(evidence | PULL_REQUEST) if evidence["reason"] else Words("")
    return SimpleNamespace(text=words.summary, advice=words.advice, evidence=evidence)


def test_the_changed_part_is_named_and_the_hash_that_always_changes_is_not():
    reason = explain(missed("inductor-py3.11-avx2"))
    assert reason.text == "The key changed: avx512 became avx2."
    assert reason.evidence["last_good_key"] == f"{PREFIX}-{sha(3)}"


def test_one_earlier_run_is_enough_to_name_it():
    stream = Stream.of([cached(restore("miss", f"{PREFIX}-{sha(0)}"))])
    stream.pull(cached(restore("miss", f"inductor-py3.12-avx512-{sha(1)}")))
    assert explain(stream).text == "The key changed: py3.11 became py3.12."


def test_an_added_part_is_named():
    assert explain(missed(f"{PREFIX}-cuda")).text == "The key changed: cuda was added."


def test_a_changed_hash_without_restore_keys_gets_advice_to_add_them():
    stream = Stream.of(cached(restore(state, f"ccache-{sha(lock)}")) for state, lock in [("hit", "a"), ("miss", "b")])
    assert "restore-keys" in explain(stream).advice


def test_without_evidence_nothing_is_said():
    assert explain(missed()).text == ""
    assert explain(missed(), stored_caches=[entry()], cache_used_bytes=10 * GB, cache_limit_bytes=10 * GB).text == ""
    assert explain(Stream.of([cached()])).text == ""


def test_a_sha_ahead_of_the_restore_key_never_repeats():
    assert "never repeats: it now holds the commit's sha" in explain(missed(f"inductor-{sha(4)[:12]}-avx512")).text


def test_later_misses_show_that_a_time_stamp_never_repeats():
    stream = rolling()
    for run in range(4, 7):
        stream.add(cached(restore("miss", f"inductor-17000{run}-avx512-{sha(run)}")))
    assert explain(stream, 4).text == "The key never repeats: one part in it (170004, then 170005) is new in each run."


def test_a_miss_of_pip_s_cache_is_never_the_reason():
    pip = [restore("hit", "pip-linux-3.11"), restore("miss", "pip-linux-3.12")]
    stream = Stream.of(cached(cache, replace(cache, key=PREFIX)) for cache in pip)
    assert "3.12" not in explain(stream).text
    assert explain(stream).evidence["key"] == PREFIX


def test_two_caches_of_one_job_are_followed_apart():
    before = cached(restore("hit", "ccache-linux-gcc13"), restore("hit", "triton-linux-3.2"))
    after = cached(restore("miss", "triton-linux-3.3"), restore("hit", "ccache-linux-gcc13"))
    assert explain(Stream.of([before, after])).text == "The key changed: 3.2 became 3.3."


@pytest.mark.parametrize(("error", "expected"), [("disk full", "save-failed"), ("another job may be creating", None)])
def test_a_failed_save_explains_the_next_miss_unless_another_job_saved(error, expected):
    stream = Stream.of([cached(restore("miss", PREFIX, saved=False, error=error)), cached(restore("miss", PREFIX))])
    assert explain(stream).evidence["reason"] == expected


def test_a_failed_restore_is_quoted():
    stream = rolling().add(cached(restore("miss", f"{PREFIX}-{sha(4)}", error="tar exited with 2")))
    assert explain(stream).text == "The restore failed: tar exited with 2."


def test_an_entry_that_only_a_pull_request_saved_is_out_of_reach():
    reason = explain(
        missed("inductor-py3.12-avx512"), stored_caches=[entry("inductor-py3.12-avx512-1", "refs/pull/9/merge")]
    )
    assert reason.text.endswith("It was saved only on refs/pull/9/merge, which this run cannot read.")


def test_eviction_is_told_with_the_quota_when_that_is_full():
    stored = {"stored_caches": [entry(gone=True)], "cache_limit_bytes": 10 * GB}
    assert explain(missed(), cache_used_bytes=GB, **stored).text == "Its entry was evicted or deleted."
    assert "fill 9.9 GB of its 10 GB quota" in explain(missed(), cache_used_bytes=int(9.9 * GB), **stored).text


def test_a_cache_unused_for_over_a_week_has_expired():
    assert "for 9 days" in explain(missed(started=START + timedelta(days=10))).text


def test_calls_that_became_uncacheable_are_counted_with_their_reason():
    usual = Cache("sccache", hits=900, misses=5, uncacheable=14, uncacheable_reasons={"-E": 14})
    worse = Cache("sccache", hits=300, misses=5, uncacheable=614, uncacheable_reasons={"-E": 14, "/Zi": 600})
    text = explain(Stream.of([cached(usual), cached(worse)])).text
    assert text == "sccache could not cache 614 calls, up from 14 (mostly: /Zi)."


@pytest.mark.parametrize(
    ("before", "now", "text"),
    [
        ({}, {"read_errors": 380}, "sccache failed to read 380 entries."),
        ({"write_errors": 377}, {}, "sccache failed to write 377 entries in the run before."),
        ({}, {"read_errors": 3}, ""),
    ],
)
def test_errors_of_the_storage_explain_misses_when_they_are_enough(before, now, text):
    runs = [cached(Cache("sccache", hits=100, misses=400, **errors)) for errors in (before, now)]
    assert explain(Stream.of(runs)).text == text


def test_a_restored_cache_that_a_new_compiler_cannot_use_names_the_version():
    reason = explain(Stream.of(cached(restore("hit", "ccache-1"), environment={"GCC": gcc}) for gcc in ("12", "13")))
    assert reason.text == "Its entries stopped matching when GCC went from 12 to 13."
    assert "in the key" in reason.advice


def test_only_the_differing_parts_of_two_keys_are_marked():
    old, new = mark_keys("Linux-x86_64-avx512-v1", "Linux-x86_64-avx2-v1")
    assert [[span.text for span in spans if span.differs] for spans in (old, new)] == [["avx512"], ["avx2"]]


@settings(derandomize=True, max_examples=60, database=None)
@given(*[st.text("ab1-_/ \n", max_size=20)] * 2)
def test_marked_keys_lose_no_character(old, new):
    assert ["".join(span.text for span in spans) for spans in mark_keys(old, new)] == [old, new]
