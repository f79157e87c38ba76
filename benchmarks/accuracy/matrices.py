"""A matrix of seconds as the history that the analysis reads."""

from collections.abc import Sequence
from datetime import UTC, datetime, timedelta

import numpy as np

from dashboard.analysis.model.history import History, JobFacts, Point
from dashboard.analysis.stats.robust import Floats
from ingest.schema.columns import OUTCOME_CODES
from ingest.schema.kinds import KINDS

START = datetime(2026, 1, 5, tzinfo=UTC)


def as_history(seconds: Floats, jobs: Sequence[JobFacts] = (), kind: str = "test", **numbers: Floats) -> History:
    """A row is a run of one job, and a column is an item whose id is its position."""
    runs, items = seconds.shape
    jobs = jobs or [JobFacts("test", conclusion="success")] * runs
    return History(
        [Point(run, f"{run:07x}", START + timedelta(hours=run), [jobs[run]], run) for run in range(runs)],
        np.arange(items),
        [f"item_{column}_x" for column in range(items)],
        np.full(items, KINDS.index(kind), np.uint8),
        [None] * items,
        np.zeros(seconds.shape, np.int16),
        np.full(seconds.shape, OUTCOME_CODES["passed"], np.uint8),
        np.zeros(seconds.shape, np.bool_),
        {name: values.astype(np.float32) for name, values in (numbers | {"seconds": seconds}).items()},
        {},
    )
