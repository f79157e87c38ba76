"""Jobs' totals, summed for each run. No measurement is read."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd

from dashboard.facts.jobs import JobTotals, last_attempts
from dashboard.facts.snapshots import Snapshot
from dashboard.queries.shared.trends import Trend


def by_run(jobs: Sequence[JobTotals]) -> pd.DataFrame:
    """A row for each run of each stream, oldest first.

    Of shards, the wall and queue times are the longest one's, and the rest are sums. A run that did not finish is no
    speed-up, so it has no `wall` or `compile`; `elapsed` is its time until it stopped, and `job` its last `JobTotals`.
    """
    final = last_attempts(jobs)
    rows = [(j.seconds, j.queued, not j.finished, j.compile_seconds, j.cold_build, j.hits, j.lookups) for j in final]
    figures = ["elapsed", "queued", "stopped", "compile", "cold_build", "hits", "lookups"]
    table = pd.DataFrame(np.array(rows, np.float64).reshape(-1, len(figures)), columns=figures)
    last = {(job.stream, job.key): job for job in final}
    places = {run: place for place, run in enumerate(last)}
    shards = table.groupby(np.array([places[job.stream, job.key] for job in final], np.intp))
    longest, sums = shards.max(), shards.sum(min_count=1)
    finished = longest["stopped"] == 0
    return pd.DataFrame(
        {
            "stream": np.array([job.stream for job in last.values()], np.int64),
            "job": pd.Series(list(last.values()), dtype=object),
            "finished": finished,
            "elapsed": longest["elapsed"],
            "wall": longest["elapsed"].where(finished),
            "queued": longest["queued"],
            "compile": sums["compile"].where(finished),
            "cold_build": sums["cold_build"],
            "hit_rate": sums["hits"] / sums["lookups"],
        }
    )


def runs_of_snapshots(parts: Iterable[Snapshot]) -> pd.DataFrame:
    """`by_run`, with a row for each of one stream's snapshots."""
    return by_run([JobTotals.of(job) for part in parts for job in part.jobs])


def stream_trends(runs: pd.DataFrame, figure: str) -> dict[int, Trend]:
    """Each stream's trend in one figure of `by_run`."""
    streams, columns, counts = np.unique(runs["stream"].to_numpy(), return_inverse=True, return_counts=True)
    table = np.full((len(streams), counts.max(initial=0)), np.nan)
    table[np.arange(table.shape[1]) < counts[:, None]] = runs[figure].to_numpy()[columns.argsort(kind="stable")]
    return dict(zip(streams.tolist(), Trend.of_columns(table.T), strict=True))
