"""Pull requests that are judged together share their reading. Each gets the verdict that it would get alone."""

import random

import numpy as np
import pytest

from dashboard.analysis.pull import base_record
from dashboard.findings.drafts import StoredDraft
from dashboard.findings.pulls import PullJudge
from dashboard.loading import HistoryReader, load_context, runs_of
from tests.support.builders import job, load, pull_job

pytestmark = pytest.mark.django_db


def varied(rng, record, names):
    """Some runs lack an item, a field, a cache or a wall time, or fail."""
    rows = [{"kind": "step", "name": name, "seconds": rng.choice([100, 104, 300])} for name in ("Build", "Test")]
    rows += [{"kind": "test", "name": rng.choice(names), "seconds": 5, "outcome": "failed", "message": "no"}]
    rows += [{"kind": "unit", "name": "a.o", "seconds": 9, "cpu_seconds": 8, "compiler": "gcc 12"}]
    extras = [{}, {"conclusion": "failure"}, {"seconds": None}, {"caches": [{"tool": "ccache", "hits": 9}]}]
    kept = rows[:2] + [row for row in rows[2:] if rng.random() < 0.2]
    return record | {"measurements": kept, "seconds": sum(row["seconds"] for row in kept)} | rng.choice(extras)


@pytest.mark.parametrize("names", [["t.py::test_a"], ["t.py::test_a", "t::test_a"]], ids=["one name", "two names"])
@pytest.mark.parametrize("shards", [["build"], ["build (1/2)", "build (2/2)"]], ids=["one job", "shards"])
def test_a_stretch_is_the_same_whatever_was_read_ahead(names, shards):
    rng = random.Random(0)
    jobs = [varied(rng, job(run, name=name), names) for run in range(24) for name in shards[: 2 - (run > 20)]]
    stream = load(jobs).streams.get()
    runs, ahead = list(runs_of(stream)), HistoryReader(stream)
    ahead.read_ahead(runs)
    for start in range(len(runs)):
        cut, built = (reader.history(runs[start : start + 3]) for reader in (ahead, HistoryReader(stream)))
        for name in (*built.__dataclass_fields__, "has_job", "ended_badly", "wall_seconds", "has_cache_records"):
            np.testing.assert_equal(getattr(cut, name), getattr(built, name), err_msg=name)


def test_a_draft_is_the_same_alone_and_among_others():
    rng, names = random.Random(1), ["t.py::test_a"]
    pulls = [varied(rng, pull_job(number, 14 + number % 3), names) for number in range(1, 13)]
    repository = load([*(varied(rng, job(run), names) for run in range(17)), *pulls])

    def drafts():
        return {row.pull: StoredDraft.unpack(row.draft) for row in repository.comparisons.all()}

    together = drafts()
    for number in together:
        base_record._read.cache_clear()
        PullJudge(repository.streams.get(), load_context(repository)).judge([number], live=True)
    assert len(together) == 12
    assert drafts() == together
