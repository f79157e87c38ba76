from ingest.models import CacheUsage
from tests.dashboard.views.histories import at, build, cached, split_file
from tests.support.builders import START, job, load, sha

NEW_KEY = "inductor-py3.12-linux"


def upgrade():
    return [*map(cached, range(4)), cached(4, cold=True, key=NEW_KEY), cached(5, key=NEW_KEY)]


def test_hits_are_counted_and_priced_against_the_other_state(visitor):
    load(upgrade())
    page = visitor.page("caches/")
    assert page.stat("Hit rate") == "83%"
    assert (page.stat("Time lost to misses"), page.stat("Time saved")) == ("18m 36s", "1h 33m")
    assert page.figures[0]["data"][0]["y"] == [1, 1, 1, 1, 0, 1]
    assert [row["seconds_saved"] for row in visitor.csv("caches/jobs.csv")][3:] == ["1116.0", "-1116.0", "1116.0"]


def test_a_missed_key_stands_beside_the_last_good_one(visitor):
    load(upgrade())
    page = visitor.page("caches/")
    assert page.texts("//dd") == ["inductor-py3.11-linux", NEW_KEY]
    assert page.texts("//dd//mark") == ["py3.11", "py3.12"]
    assert visitor.page(page.link("Compare with the last warm run")).stat("Change") == "+18m 36s"


def test_misses_in_a_row_are_one_entry_until_the_cache_is_back(visitor):
    load([cached(index, cold=index in (2, 4, 5)) for index in range(6)])
    entries = visitor.page("caches/").texts("//ul[@class='entries']/li/div")
    assert [entry.partition(" from")[0] for entry in entries] == ["Still missing test 2 runs", "Over test 1 run"]


def test_counters_alone_show_a_lost_cache(visitor):
    load([cached(index, cold=index == 2, caches=[]) for index in range(4)])
    assert visitor.page("caches/").stat("Time lost to misses") == "18m 36s"


def test_a_package_cache_is_no_compile_cache(visitor):
    load([build(0, caches=[{"tool": "actions/cache", "state": "hit", "key": "pip-linux-1"}])])
    text = visitor.page("caches/").text
    assert "No compile cache in this period" in text
    assert "build compiles for 10m 00s a run and is never warm" in text


def test_size_is_set_against_the_quota(visitor):
    repository = load(upgrade())
    CacheUsage.objects.create(repository=repository, used_bytes=19 << 29, limit_bytes=10 << 30, read_at=START)
    for number, (ref, gone) in enumerate([("heads/main", None), ("pull/7/merge", None), ("heads/old", START)], 1):
        times = {"created_at": START, "last_accessed_at": START, "gone_since": gone}
        repository.cache_entries.create(github_id=number, key="k", ref=f"refs/{ref}", size_bytes=number << 30, **times)
    page = visitor.page("caches/")
    for fact in ("95% of its 10 GB quota", "Pull requests hold 2 GB", "nearly full"):
        assert fact in page.text
    assert [row["ref"] for row in visitor.csv("caches/entries.csv")] == ["refs/pull/7/merge", "refs/heads/main"]


def test_a_period_with_too_many_jobs_says_where_it_starts(visitor, monkeypatch):
    monkeypatch.setattr("dashboard.queries.caches.READ_JOBS", 3)
    load(upgrade())
    text = visitor.page("caches/").text
    assert "too many jobs to read at once" in text
    assert "2 of 3 jobs ran warm" in text


def test_no_cache_is_claimed_only_of_the_jobs_that_were_read(visitor, monkeypatch):
    monkeypatch.setattr("dashboard.queries.caches.READ_JOBS", 2)
    load([cached(0), *(job(index) for index in (1, 2, 3))])
    text = visitor.page("caches/").text
    assert "No compile cache was recorded in the jobs since" in text
    assert "Earlier jobs were not read" in text
    assert "figures start on" not in text


def test_runs_from_before_there_was_a_cache_price_its_saving_and_are_no_misses(visitor):
    load([cached(0, cold=True, caches=[]), cached(1)])
    page = visitor.page("caches/")
    assert (page.stat("Time saved"), page.stat("Time lost to misses")) == ("18m 36s", "–")
    assert "No job lost its compile cache" in page.text


def test_a_miss_in_a_failed_job_is_a_miss_without_a_price(visitor):
    load([cached(0), cached(1, cold=True, conclusion="failure"), cached(2)])
    text = visitor.page("caches/").text
    assert "1 cold job, not priced" in text
    assert "No run missed" not in text


def test_a_miss_that_began_before_the_period_has_its_start_its_cost_and_its_last_good_key(visitor):
    load(
        cached(day, **{"cold": True, "key": NEW_KEY} if day > 2 else {}) | {"started": at(days=day - 40)}
        for day in range(40)
    )
    page = visitor.page("caches/", days=7)
    assert page.stat("Time lost to misses") == "2h 29m"
    assert page.texts("//dd") == ["inductor-py3.11-linux", NEW_KEY]
    assert "37 runs from" in page.text
    assert len(visitor.csv("caches/jobs.csv", days=7)) == 8


def test_every_miss_is_listed(visitor):
    def at_index(index):
        restore = {"tool": "actions/cache", "state": "partial", "key": f"inductor-{sha(index)}"}
        return cached(index, cold=index % 2, caches=[restore], changed_files=["model.py"])

    load(map(at_index, range(30)))
    pages = [visitor.page("caches/", page=number) for number in (1, 2)]
    assert "15 in this period" in pages[0].text
    assert sum(len(page.texts("//ul[@class='entries']/li")) for page in pages) == 15


def test_a_change_of_code_is_not_credited_to_the_cache(visitor):
    load(split_file())
    page = visitor.page("caches/")
    assert page.stat("Time saved") == "1m 10s"
    assert "8 jobs not priced" in page.text
