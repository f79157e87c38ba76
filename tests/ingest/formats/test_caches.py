import pytest

from tests.ingest.formats.inputs import job_log, read, sample, step

POST = "Post job cleanup."
SIZE = "Cache Size: ~1 MB (1000 B)"
CONFLICT = "Failed to save: Unable to reserve cache with key {}, another job may be creating this cache."


def cache(*output, key="k-2"):
    return step("actions/cache@v4", *output, path="~/.cache/inductor", key=key)


def restores(*lines):
    return [(one.state, one.key, one.restored_key, one.bytes, one.saved) for one in read(job_log(*lines)).caches]


UV_TRY = "Trying to restore uv cache from GitHub Actions cache with key: setup-uv-2"
RUST_KEY = "Cache Key:\n    v0-rust-2"
RESTORES = {
    "exact": ([cache("Cache hit for: k-2", SIZE, "Cache restored from key: k-2")], ("hit", "k-2", "k-2", 1000, None)),
    "prefix, then saved": (
        [cache(SIZE, "Cache restored from key: k-1"), POST, "Cache Size: ~2 MB (2000 B)", "Cache saved with key: k-2"],
        ("partial", "k-2", "k-1", 1000, True),
    ),
    "prefix announced as exact": (
        [cache("Cache hit for: k-2", SIZE, "Cache restored from key: k-1")],
        ("partial", "k-2", "k-1", 1000, None),
    ),
    "miss told twice, then a conflict": (
        [cache("##[warning]Cache not found for keys: k-2", "Cache not found for input keys: k-2, k-"), POST,
         CONFLICT.format("k-2")],
        ("miss", "k-2", None, None, False),
    ),
    "download failed": (
        [cache("Cache hit for: k-2", "##[warning]Failed to restore: 503", "Cache not found for input keys: k-2")],
        ("miss", "k-2", None, None, None),
    ),
    "nothing to save": (
        [cache("Cache not found for input keys: k-2"), POST, "[warning]Path Validation Error: Path(s) do not exist"],
        ("miss", "k-2", None, None, False),
    ),
    "separate restore and save": (
        [cache("Cache not found for input keys: k-2"),
         step("actions/cache/save@v4", "Cache saved with key: k-2", path="p", key="k-2")],
        ("miss", "k-2", None, None, True),
    ),
    "setup-python miss": (
        [step("actions/setup-python@v5", "pip cache is not found"), POST, "Cache saved with the key: setup-pip-2"],
        ("miss", "setup-pip-2", None, None, True),
    ),
    "setup-python prefix, shown only by its save": (
        [step("actions/setup-python@v5", "Cache restored from key: setup-pip-1"), POST,
         "Cache saved with the key: setup-pip-2"],
        ("partial", "setup-pip-2", "setup-pip-1", None, True),
    ),
    "setup-uv hit": (
        [step("astral-sh/setup-uv@v6", UV_TRY, "uv cache restored from GitHub Actions cache with key: setup-uv-2")],
        ("hit", "setup-uv-2", "setup-uv-2", None, None),
    ),
    "setup-uv says saved after a failure": (
        [step("astral-sh/setup-uv@v10", UV_TRY, "No GitHub Actions cache found for key: setup-uv-2"), POST,
         "##[warning]Failed to save: 503", "uv cache saved with key: setup-uv-2"],
        ("miss", "setup-uv-2", None, None, False),
    ),
    "rust-cache prefix": (
        [step("Swatinem/rust-cache@v2", RUST_KEY, "Cache hit for restore-key: v0-rust-1", SIZE,
              'Restored from cache key "v0-rust-1" full match: false.', key="own"),
         POST, RUST_KEY, "... Saving cache ..."],
        ("partial", "v0-rust-2", "v0-rust-1", 1000, True),
    ),
    "rust-cache hit": (
        [step("Swatinem/rust-cache@v2", RUST_KEY, 'Restored from cache key "v0-rust-2" full match: true.')],
        ("hit", "v0-rust-2", "v0-rust-2", None, None),
    ),
    "ccache-action announces a save that fails": (
        [step("hendrikmuhs/ccache-action@v1.2", 'Restored from cache key "ccache-a-1".', key="a"), POST,
         'Save cache using key "ccache-a-2".', CONFLICT.format("ccache-a-2")],
        ("partial", "ccache-a-2", "ccache-a-1", None, False),
    ),
    "an action that prints only the library's lines": (
        [step("some/setup@v1", "Cache hit for: tool-1", SIZE, "Cache restored successfully")],
        ("hit", "tool-1", "tool-1", 1000, None),
    ),
}  # fmt: skip


@pytest.mark.parametrize(("lines", "expected"), RESTORES.values(), ids=RESTORES)
def test_one_restore_gives_one_record(lines, expected):
    assert restores(*lines) == [expected]


DENIED = "cache write denied: token has no writable scopes"
SKIPPED = "Cache save skipped: the effective cache-mode 'read' does not permit writes."


@pytest.mark.parametrize(
    ("saving", "reason"),
    [
        ([f"##[warning]Cache reservation failed: {DENIED}", CONFLICT.format("k-2")], DENIED),
        ([f"##[warning]Failed to save: Unable to reserve cache with key k-2. More details: {DENIED}"], DENIED),
        ([f"{CONFLICT.format('k-2')} More details: {DENIED}"], DENIED),
        ([SKIPPED], SKIPPED),
        ([CONFLICT.format("k-2")], CONFLICT.format("k-2").removeprefix("Failed to save: ")),
    ],
)
def test_a_refused_save_keeps_its_real_reason(saving, reason):
    [found] = read(job_log(cache("Cache not found for input keys: k-2"), POST, *saving)).caches
    assert (found.key, found.saved, found.error, found.why_not_restored) == ("k-2", False, reason, None)


@pytest.mark.parametrize("failure", ["##[warning]Failed to restore: (429)", "Cache restore skipped: (429)"])
def test_a_failed_restore_and_a_failed_save_each_keep_their_reason(failure):
    [found] = read(job_log(cache(failure, "Cache not found for input keys: k-2"), POST, SKIPPED)).caches
    assert "(429)" in found.error
    assert (found.state, found.why_not_restored, found.why_not_saved) == ("miss", found.error, SKIPPED)


def test_saves_find_their_restores_and_leave_others_alone():
    found = restores(
        step("actions/setup-node@v4", "npm cache is not found"),
        step("actions/setup-python@v5", "Cache restored from key: setup-python-1"),
        cache("Cache not found for input keys: k-2"),
        *(POST, "Cache saved with key: k-2", POST, POST, "Cache saved with the key: node-cache-npm-1"),
    )
    assert [(state, key, saved) for state, key, _, _, saved in found] == [
        ("miss", "node-cache-npm-1", True),
        ("hit", "setup-python-1", None),
        ("miss", "k-2", True),
    ]


def test_a_cache_has_its_action_path_and_saved_size():
    saving = [POST, "Sent 5 of 2000 (0.2%), 1.0 MBs/sec", "Cache saved with key: k-2"]
    [found] = read(job_log(cache("Cache not found for input keys: k-2"), *saving)).caches
    assert (found.action, found.path, found.saved_bytes) == ("actions/cache", "~/.cache/inductor", 2000)


def test_a_script_that_mentions_a_cache_line_is_not_a_restore():
    assert restores('\x1b[36;1mecho "Cache restored from key: k"\x1b[0m') == []


def figures(*contents):
    return [(one.tool, one.hits, one.misses, one.uncacheable_reasons) for one in read(*contents).caches]


@pytest.mark.parametrize("name", ["ccache-4.14.sv.txt", "ccache-4.14.print-stats.txt", "ccache-4.14.json",
                                  "sccache-0.11.txt", "sccache-0.11.json"])  # fmt: skip
def test_statistics_count_once_however_often_they_are_printed_or_uploaded(name):
    text = sample(name)
    assert figures(text) == figures(job_log(text, text), text) == [(name.partition("-")[0], 8, 8, None)]


@pytest.mark.parametrize(
    "text",
    [
        "cache hit (direct)    4\ncache hit (preprocessed)    1\ncache miss    2\ncache hit rate   71.43 %\n"
        "called for link    3\nfiles in cache   9\nwarnings  7",
        "Summary:\n  Hits:  5 / 7\n    Direct:  4 / 7\n  Misses:  2\n    Direct:  3\n  Uncacheable:  3\n"
        "Primary storage:\n  Hits:  9 / 14\n  Misses:  5\nUncacheable:\n  Called for link:  3",
        "Cacheable calls:  7 / 10\n  Hits:  5 / 7\n  Misses:  2 / 7\nUncacheable calls:  3 / 10\n"
        "  Called for link:  3 / 3\nLocal storage:\n  Hits:  1 / 7\n  Misses:  6 / 7",
    ],
    ids=["3", "4.4", "4.7"],
)
def test_each_layout_of_ccache_gives_its_uncacheable_calls(text):
    assert figures(job_log(text)) == [("ccache", 5, 2, {"called for link": 3})]


def test_sccache_gives_languages_and_reasons_and_the_later_block_stands():
    before = "Compile requests  0\nCache hits  0\nCache misses  0\nCache location  Local disk"
    after = (
        "Compile requests  9\nCache hits  4\nCache hits (Rust)  3\nCache hits (CUDA)  1\nCache misses  2\n"
        "Cache misses (Rust)  2\nCache hits rate  66.67 %\nNon-cacheable calls  3\n\n"
        "Non-cacheable reasons:\ncrate-type  2\n-E  1\n\nCache location  Local disk"
    )
    [found] = read(job_log(before, after, before)).caches
    assert (found.hits, found.uncacheable, found.uncacheable_reasons) == (4, 3, {"crate-type": 2, "-E": 1})
    assert found.languages == {"Rust": {"hits": 3, "misses": 2}, "CUDA": {"hits": 1, "misses": 0}}


def test_cut_statistics_are_not_taken_for_no_misses():
    results = read(sample("ccache-4.14.sv.txt").partition("  Misses")[0])
    assert results.caches == []
    assert "cut short" in results.warnings[0]


def sccache(hits, misses, errors=0):
    rows = {"Compile requests": hits + misses, "Cache hits": hits, "Cache misses": misses, "Cache write errors": errors}
    return "".join(f"{label:<32}{count:>7}\n" for label, count in rows.items()) + "Cache location  Local disk"


def ccache(hits, misses):
    return f"Cacheable calls: {hits + misses}\n  Hits: {hits}\n  Misses: {misses}"


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        ([sccache(60, 40), sccache(3, 0)], (63, 40)),
        ([sccache(6, 4), sccache(60, 40)], (60, 40)),
        ([sccache(6, 4), "Statistics zeroed.", sccache(60, 40)], (66, 44)),
        ([sccache(6, 4), "Stopping sccache server...", sccache(6, 4), sccache(6, 4), sccache(60, 40)], (66, 44)),
        (["Statistics zeroed", ccache(6, 4), "Statistics zeroed", ccache(60, 40)], (66, 44)),
        ([cache("Cache restored from key: k-2"), ccache(900, 90), "Statistics zeroed", ccache(6, 4)], (6, 4)),
        ([cache("Cache restored from key: k-2"), ccache(6, 4), "Statistics zeroed"], (6, 4)),
    ],
    ids=["fell", "grew", "zeroed", "restarted", "ccache zeroed", "came with the cache", "zeroed for the next"],
)
def test_the_periods_between_resets_add_up(lines, expected):
    results = read(job_log(*lines))
    assert [(one.hits, one.misses) for one in results.caches if one.hits] == [expected]
    assert results.warnings == []


def test_ccaches_figures_from_before_its_first_reset_are_named_when_nothing_explains_them():
    results = read(job_log(ccache(900, 90), "Statistics zeroed", ccache(6, 4)))
    assert [one.misses for one in results.caches] == [4]
    assert "90 misses" in results.warnings[0]


def test_an_uploaded_period_is_not_counted_again_and_errors_add_up():
    [found] = read(sample("sccache-0.11.json"), job_log(sccache(60, 40, errors=37), sample("sccache-0.11.txt"))).caches
    assert (found.misses, found.write_errors) == (48, 37)


RESTORED = step("actions/cache@v4", "Cache restored from key: cc-1", path="~/.ccache", key="cc-2")
ZEROED = "stats zero time    Fri Jan  2 03:0{}:05 2026\ncache hit (direct)    6\ncache miss    4"


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        ([RESTORED, ccache(900, 90), "make", ccache(906, 94)], (6, 4)),
        ([RESTORED, ccache(900, 90), ccache(906, 94), "Statistics zeroed", ccache(1, 1)], (7, 5)),
        ([RESTORED, "ccache -z >/dev/null", ccache(6, 4)], (6, 4)),
        ([RESTORED, "ccache --show-log-stats", ccache(6, 4)], (6, 4)),
        ([RESTORED, ccache(6, 4), "Statistics zeroed"], (6, 4)),
        ([RESTORED, ZEROED.format(4)], (6, 4)),
        ([RESTORED, ZEROED.format(3)], (None, None)),
        ([RESTORED, ccache(906, 94), ccache(906, 94)], (None, None)),
        (["Statistics zeroed", RESTORED, ccache(906, 94)], (None, None)),
    ],
)
def test_counters_that_came_with_a_restored_ccache_are_not_this_runs(lines, expected):
    results = read(job_log(*lines))
    assert [(one.hits, one.misses) for one in results.caches if one.tool == "ccache"] == [expected]
    assert ("ccache -z" in "".join(results.warnings)) == (expected == (None, None))


def test_an_uploaded_copy_does_not_bring_restored_counters_back():
    found = read(job_log(RESTORED, ccache(906, 94)), ccache(906, 94)).caches
    assert [one.hits for one in found] == [None, None]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (ccache(1, 1) + "\nLocal storage:\n  Cache size (GB): 1.0 / 1.0 (99.94%)\n  Cleanups:  212",
         (999_400_000, 10**9, 212)),
        ("cache hit (direct)  1\ncache miss  1\ncleanups performed  3\nfiles in cache  9\ncache size   19.0 MB\n"
         "max cache size   100.0 MB", (19 * 10**6, 10**8, 3)),
        (sample("ccache-4.14.json"), (192 * 1024, 5 * 2**30, 0)),
        (sample("ccache-4.14.print-stats.txt"), (192 * 1024, 5 * 2**30, 0)),
        (sample("sccache-0.11.txt") * 2, (53 * 1024, 10 * 2**30, None)),
        (sample("sccache-0.11.json"), (54769, 10 * 2**30, None)),
    ],
)  # fmt: skip
def test_a_compiler_caches_size_limit_and_cleanups(text, expected):
    assert [(one.used_bytes, one.limit_bytes, one.cleanups) for one in read(text).caches] == [expected]


def test_restore_keys_come_from_the_inputs_or_the_miss():
    given = step("actions/cache@v4", "Cache restored from key: k-1", path="p", key="k-2", **{"restore-keys": "k-\nk\n"})
    others = [cache("Cache hit for: k-2"), step("actions/setup-node@v4", "npm cache is not found")]
    found = read(job_log(given, *others, step("some/action@v1", "Cache not found for input keys: a-1, a-"))).caches
    assert [one.restore_keys for one in found] == [["k-", "k"], [], None, ["a-"]]


@pytest.mark.parametrize("start", ["##[warning]Failed to save: ", "[warning]"])
def test_a_save_that_is_too_large_keeps_its_size(start):
    refusal = f"{start}Cache size of ~11444 MB (12000000000 B) is over the 10GB limit, not saving cache."
    [found] = read(job_log(cache("Cache not found for input keys: k-2"), POST, refusal)).caches
    assert (found.saved, found.oversize_bytes) == (False, 12 * 10**9)
