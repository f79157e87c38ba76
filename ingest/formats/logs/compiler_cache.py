"""What the readers of ccache's and sccache's statistics share."""

import re
from typing import Any

from ingest.formats.reading import Reading
from ingest.schema.results import Cache

BLOCK_LINES = 200
_COUNT = re.compile(r"(\d{1,15})(?:\.0+)?")


def keep_latest(reading: Reading, cache: Cache) -> None:
    """Counters only grow, so a later block replaces an earlier one, unless it was printed just after a reset."""
    caches = reading.results.caches
    if not caches or cache.hits or cache.misses or cache.uncacheable:
        caches[:] = [cache]


def whole_numbers(counts: Any) -> dict[str, int]:
    """The members of a JSON object that are counts, even if a tool on the way wrote them as `8.0` or `"8"`."""
    members = counts.items() if isinstance(counts, dict) else ()
    found = {key: _COUNT.fullmatch(str(value)) for key, value in members if isinstance(value, int | float | str)}
    return {key: int(count[1]) for key, count in found.items() if count}
