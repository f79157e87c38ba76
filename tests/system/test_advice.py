"""A saving's own lines, followed with real tools. `script/benchmark advice` holds the estimates to 25%."""

import shutil

from benchmarks.advice import follow_cache, follow_shards
from tests.support.programs import missing


def check(saving):
    print(f"promised {saving['promised_seconds']} s, saved {saving['saved_seconds']} s")
    assert saving["state"] == "taken"
    assert 0.5 < saving["promised_seconds"] / saving["saved_seconds"] < 2


def test_the_lines_for_a_cache_make_ccache_hit_and_save_about_what_was_promised(product):
    if absent := [name for name in ("ccache", "cmake", "ninja", "c++") if not shutil.which(name)]:
        missing(f"needs {', '.join(absent)}")
    check(follow_cache(product, files=5, runs=3))


def test_the_lines_for_shards_run_under_pytest_split_and_save_about_what_was_promised(product):
    check(follow_shards(product, tests=14, runs=1))
