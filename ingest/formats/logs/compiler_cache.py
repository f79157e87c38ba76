"""What the readers of ccache's and sccache's statistics share."""

import re
from operator import lt
from typing import Any

from ingest.formats.logs.lines import LineReader, Scene
from ingest.formats.reading import Reading
from ingest.schema.results import Cache

BLOCK_LINES = 200
_COUNT = re.compile(r"(\d{1,15})(?:\.0+)?")


class Counters(LineReader):
    """A compiler cache counts from its last reset. So each period's last block stands, and the periods add up."""

    def __init__(self, reading: Reading, scene: Scene) -> None:
        super().__init__(reading, scene)
        self._latest: Cache | None = None
        self._ended: Cache | None = None
        self.began_at_zero = False

    def keep(self, block: Cache) -> None:
        if self._latest and any(map(lt, calls_of(block), calls_of(self._latest))):
            self.reset()
        if not self._ended or calls_of(block) != calls_of(self._ended):  # some jobs print saved figures again
            self._latest = block
        self.began_at_zero |= not any(calls_of(block))

    def reset(self) -> None:
        if self._latest:
            self.reading.add_counts(self._latest)
            self._ended = self._latest if any(calls_of(self._latest)) else self._ended
        self._latest, self.began_at_zero = None, True


def calls_of(block: Cache) -> tuple[int, int, int]:
    return block.hits or 0, block.misses or 0, block.uncacheable or 0


def bytes_in(amount: str, unit: str) -> int:
    """`unit` is as in `bytes`, `kB`, `GB` or `GiB`."""
    factor: int = (1024 if "i" in unit else 1000) ** ("KMGT".find(unit[0].upper()) + 1)
    return round(float(amount.replace(",", ".")) * factor)


def whole_numbers(counts: Any) -> dict[str, int]:
    """The members of a JSON object that are counts, even if a tool on the way wrote them as `8.0` or `"8"`."""
    members = counts.items() if isinstance(counts, dict) else ()
    found = {key: _COUNT.fullmatch(str(value)) for key, value in members if isinstance(value, int | float | str)}
    return {key: int(count[1]) for key, count in found.items() if count}
