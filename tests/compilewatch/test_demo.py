from collections import Counter
from datetime import timedelta

import pytest
from django.db.models import F

from compilewatch.demo import graph_break, load_demo, loading
from dashboard.models import Finding
from dashboard.savings.table import KINDS
from ingest.errors import InputError
from ingest.models import Job, Repository
from ingest.store import store_jobs

pytestmark = pytest.mark.django_db

# Type, cause and pull request of every finding; then each pull request's verdict.
STORIES = {
    "demo/vision-models": (
        [
            ("improvement", "cache", None),
            ("cache-miss", "cache", None),
            ("regression", "code", None),
            ("cache-miss", "cache", 313),
            ("regression", "code", 316),
            ("regression", "cache", 319),
        ],
        {310: "neutral", 313: "neutral", 316: "regression", 319: "regression"},
    ),
    "demo/tensor-engine": (
        [
            ("bottleneck", "code", None),
            ("improvement", "code", None),
            ("slow-shard", None, None),
            ("drift", "code", None),
            ("failure", "code", None),
            ("regression", "code", 313),
            ("memory", "code", 313),
            ("failure", "code", 316),
        ],
        {310: "neutral", 313: "regression"},
    ),
    "demo/gpu-backend": (
        [
            ("regression", "environment", None),
            ("regression", "environment", None),
            ("failure", None, None),
        ],
        {},
    ),
    "demo/physics-models": (
        [("graph-breaks", "code", None), ("graph-breaks", "code", 313), ("failure", "code", 313)],
        {310: "neutral", 313: "regression"},
    ),
}
# The kinds of saving that each has open, and has taken.
SAVINGS = {
    "demo/vision-models": ({"no-shards"}, {"no-cache"}),
    "demo/tensor-engine": ({"uneven-shards", "precompile"}, {"limiting-file"}),
    "demo/gpu-backend": (set(), set()),
    "demo/physics-models": ({"no-cache", "no-shards"}, set()),
    "demo/mesh-toolkit": (KINDS.keys() - {"uneven-shards", "no-cache", "edited-header"}, set()),
}


@pytest.fixture
def one_repository(monkeypatch):
    monkeypatch.setattr(loading, "SCENARIOS", {graph_break.NAME: graph_break.simulate})


def stored():
    return sorted(Job.objects.values_list("pk", "started")), sorted(Finding.objects.values_list("pk", "summary"))


@pytest.mark.exhaustive
def test_the_analysis_finds_each_story_and_nothing_else(command):
    load_demo()

    assert set(Repository.objects.values_list("name", "private", "simulated")) == {(n, False, True) for n in SAVINGS}
    assert not any(job.warnings for job in Job.objects.all())
    for name, (findings, verdicts) in STORIES.items():
        found = command("findings", name, "--json")
        assert Counter((one["type"], one["cause"], one["pull"]) for one in found) == Counter(findings), name
        assert {pull: command("report", name, "--pull", pull, "--json")["verdict"] for pull in verdicts} == verdicts
    assert "Unsupported post grad custom pass" in command("report", "demo/vision-models", "--pull", 319)
    for name, kinds in SAVINGS.items():
        found = command("savings", name, "--json")
        assert tuple({one["kind"] for one in found if one["state"] == state} for state in ("open", "taken")) == kinds
        assert all(one["saved_seconds"] > 0 for one in found if one["state"] == "taken")


@pytest.mark.usefixtures("one_repository")
def test_an_interrupted_load_is_finished_and_a_finished_one_is_left_alone(command, monkeypatch):
    def store_some(repository, records, *arguments, **options):
        store_jobs(repository, records[: len(records) // 2], *arguments, **options)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(loading, "store_jobs", store_some)
        with pytest.raises(KeyboardInterrupt):
            load_demo()
    load_demo()
    finished = stored()
    load_demo()

    assert stored() == finished
    assert Job.objects.count() == graph_break.RUNS + len(graph_break.PULLS)
    assert len(command("findings", graph_break.NAME, "--json")) == len(STORIES[graph_break.NAME][0])


@pytest.mark.usefixtures("one_repository")
def test_an_old_demo_is_made_anew():
    load_demo()
    Repository.objects.update(created_at=F("created_at") - loading.RENEWED_AFTER - timedelta(days=1))
    old = Repository.objects.get()
    load_demo()

    assert Repository.objects.get().uid != old.uid
    assert Job.objects.count() == graph_break.RUNS + len(graph_break.PULLS)


def test_a_real_repository_of_the_same_name_is_never_touched():
    Repository.objects.ensure(graph_break.NAME)

    with pytest.raises(InputError, match="is a real repository"):
        load_demo()
    assert not Job.objects.exists()
