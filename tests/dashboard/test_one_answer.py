"""Reports, Compare, findings, the Caches page and savings give one answer, on seeded random histories."""

import random

import pytest

from dashboard.queries.findings import costliest
from dashboard.queries.shared.scope import Scope
from tests.support.builders import REPO, TESTS, job, load, pull_job, sha, slowed

pytestmark = pytest.mark.django_db


def cached(record, cold):
    rows = [
        row | {"seconds": row["seconds"] * (6 if cold else 1), "cache_hits": int(not cold), "cache_misses": int(cold)}
        for row in record["measurements"]
    ]
    caches = [{"tool": "actions/cache", "state": "miss" if cold else "hit", "key": "inductor-v1"}]
    return record | {"measurements": rows, "caches": caches, "seconds": sum(row["seconds"] for row in rows) + 30}


@pytest.mark.parametrize("seed", range(4))
def test_a_pull_request_has_one_verdict(command, visitor, seed):
    rng = random.Random(seed)
    base = [
        job(index, slowed(rng.uniform(2, 3), 5) if rng.random() < 0.2 else TESTS, noise=0.08) for index in range(25)
    ]
    load([*base, *(pull_job(n, 24, slowed(rng.uniform(0.3, 4), rng.randrange(12))) for n in (1, 2, 3))])
    for number in (1, 2, 3):
        report = command("report", REPO, "--pull", number, "--json")
        [compared] = visitor.csv("compare/jobs.csv", before=sha(24), after=f"pull-{number}")
        listed = [found["id"] for found in command("findings", REPO, "--json") if found["pull"] == number]
        assert compared["verdict"] == report["verdict"]
        assert float(compared["before_seconds"]) == pytest.approx(report["before"])
        assert sorted(listed) == sorted(found["id"] for found in report["findings"] if not found["inherited"])


@pytest.mark.parametrize("seed", range(3))
def test_a_lost_cache_has_one_cost(command, visitor, seed):
    rng = random.Random(seed)
    lost_at, runs = rng.randint(8, 14), rng.randint(20, 26)
    history = [cached(job(index, noise=0), index >= lost_at) for index in range(runs)]
    repository = load([*history, *(cached(pull_job(n, runs - 1, noise=0), True) for n in range(1, rng.randint(1, 4)))])
    [finding] = costliest(Scope(repository, "main"), 5)
    [saving] = [saving for saving in command("savings", REPO, "--json") if saving["finding"] == finding.finding.pk]
    on_caches = [-float(row["seconds_saved"]) for row in visitor.csv("caches/jobs.csv") if row["state"] == "cold"]
    assert saving["weekly_runner_seconds"] == pytest.approx(finding.weekly_seconds, rel=0.001)
    assert on_caches == pytest.approx([finding.finding.seconds_lost] * (runs - lost_at), rel=0.001)


def test_a_rebuild_is_no_loss_on_any_page(command, visitor):
    def at(index):
        counted = {"tool": "ccache", "hits": 0 if index == 9 else 40, "misses": 40 if index == 9 else 0}
        record = job(index, slowed(9, *range(12)) if index == 9 else TESTS, changed_files=["include/common.h"])
        return record | {"caches": [{"tool": "actions/cache", "state": "hit", "key": "ccache-v1"}, counted]}

    load(map(at, range(10)))
    assert command("findings", REPO, "--json") == []
    assert visitor.page("caches/").stat("Time lost to misses") == "–"
    assert visitor.page("").rows("Jobs")[0][-1] == "0% hits Rebuilt"
