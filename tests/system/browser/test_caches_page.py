"""The Caches page as a maintainer reads it: each loss with its reason, its cost and its keys."""

from playwright.sync_api import expect

from dashboard.models import Finding
from tests.dashboard.savings.histories import plain
from tests.support.builders import load, sha

GB = 2**30


def restore(key, state="partial", **more):
    return {"tool": "actions/cache", "state": state, "key": key, **more}


def built(index, name, hits, *caches, changed="src/a.cpp", **ccache):
    seconds = 50 + 2 * (400 - hits)
    counts = {"tool": "ccache", "hits": hits, "misses": 400 - hits, **ccache}
    steps = [{"kind": "step", "name": "Build", "seconds": seconds}]
    return plain(index, name, seconds + 30, measurements=steps, caches=[*caches, counts], changed_files=[changed])


def run(index):
    def rolling(stem, before=None):
        return restore(f"{stem}-{sha(index)[:12]}", restored_key=f"{before or stem}-{sha(index - 1)[:12]}")

    yield built(index, "unrestored", 0)
    yield built(index, "small", 40 if index >= 12 else 400, rolling("ccache-gcc"), used_bytes=GB, limit_bytes=GB)
    evicted = index >= 8 and index % 2 == 0
    yield built(index, "evicted", 400 * (not evicted), restore("ccache-v1", "miss" if evicted else "hit"))
    bridged = rolling(f"ccache-clang{17 + (index >= 6)}", f"ccache-clang{17 + (index > 6)}")
    yield built(index, "clang", 400 * (index not in (6, 10)), bridged, changed="src/all.h" if index == 10 else "a.cpp")


def test_each_loss_has_its_reason_and_cost_and_its_finding_says_the_same(page, visit):
    load(job for index in range(18) for job in run(index))
    visit("caches/")
    entries = page.locator(".entries > li")
    expect(entries.locator(".badge")).to_have_text(
        ["Still missing", "Still missing", "Keeps missing", "Over", "Rebuild"]
    )
    unrestored, small, evicted, bridged, rebuild = entries.all()
    for entry, facts in (
        (unrestored, ["no restore of ccache's cache", "about 2h 53m lost", "assumes 80% hits"]),
        (small, ["ccache is full", "1h 12m lost"]),
        (evicted, ["in 5 of 10 runs", "may have been evicted"]),
        (rebuild, ["src/all.h", "13m 20s longer than a warm run"]),
    ):
        for fact in facts:
            expect(entry).to_contain_text(fact)
    expect(bridged.locator("mark")).to_contain_text(["clang17", "clang18"])
    page.set_viewport_size({"width": 375, "height": 700})
    page.wait_for_function("() => document.documentElement.scrollWidth <= 375")

    findings = {finding.job: finding for finding in Finding.objects.filter(type="cache-miss")}
    assert sorted(findings) == ["clang", "evicted", "small", "unrestored"]
    visit(f"findings/{findings['unrestored'].pk}/")
    expect(page.locator("main")).to_contain_text("no restore of ccache's cache")
