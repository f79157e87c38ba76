"""The sums that a job's row holds, so that trends need none of its blocks."""

import numpy as np

from ingest.models import Job
from ingest.schema.catalogue import Catalogue
from ingest.schema.columns import OUTCOME_CODES, Columns
from ingest.schema.kinds import KINDS
from ingest.schema.results import FAILING_OUTCOMES

_IS_FAILING = np.isin(np.arange(256), [OUTCOME_CODES[name] for name in FAILING_OUTCOMES])


def set_totals(job: Job, columns: Columns, catalogue: Catalogue) -> None:
    def total(values: np.ndarray) -> float | None:
        gaps = np.isnan(values)
        return None if gaps.all() else round(float(np.where(gaps, 0, values).sum()), 3)

    def cache_total(per_item: str, per_cache: str) -> int | None:
        # Docker's layers repeat their own cache's counts, and say nothing of a compiler's cache within them.
        counted = total(columns.numbers[per_item]) if per_item in columns.numbers else None
        if counted is not None and not any(cache.tool == "buildx" for cache in job.caches):
            return int(counted)
        known = [count for cache in job.caches if (count := getattr(cache, per_cache)) is not None]
        return sum(known) if known else None

    kinds = catalogue.kinds_of(columns.labels)
    judged, cost = columns.summed(catalogue), columns.cost()
    job.counts = {KINDS[code]: count for code, count in enumerate(np.bincount(kinds).tolist()) if count}
    job.item_seconds = total(cost[judged])
    # All of a build unit's time is compile time.
    compiling = np.where(kinds == KINDS.index("unit"), cost, columns.number("compile_seconds"))
    job.compile_seconds = total(compiling[kinds != KINDS.index("total")])
    job.cache_hits, job.cache_misses = cache_total("cache_hits", "hits"), cache_total("cache_misses", "misses")
    bypassed = int(total(columns.number("cache_bypasses")[judged]) or 0)
    job.cache_uncacheable = bypassed + sum(cache.uncacheable or 0 for cache in job.caches) or None
    job.failures = int(_IS_FAILING[columns.outcomes[judged]].sum())
