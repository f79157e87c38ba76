"""What the readers of ccache's and sccache's statistics share."""

from typing import Any

from ingest.formats.reading import Reading
from ingest.results import Cache

BLOCK_LINES = 200


def keep_latest(reading: Reading, cache: Cache) -> None:
    """Counters only grow, so a later block replaces an earlier one, unless it was printed just after a reset."""
    caches = reading.results.caches
    if not caches or cache.hits or cache.misses or cache.uncacheable:
        caches[:] = [cache]


def whole_numbers(counts: Any) -> dict[str, int]:
    return {key: value for key, value in counts.items() if type(value) is int} if isinstance(counts, dict) else {}
