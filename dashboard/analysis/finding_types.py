"""Every type of finding. Pages, comments, alerts and the API take their words from here, and analysis its detectors."""

from functools import cache
from importlib import import_module
from types import ModuleType
from typing import NamedTuple

from ingest.schema.metrics import Unit


class FindingType(NamedTuple):
    name: str  # stored, and in JSON
    title: str
    # A module in `detectors` with `on_branch`, `on_pull` and `find_end`. Changes of time have none: they need the
    # other types' events, so `branch`, `compare` and `pinned` ask for them last.
    detector: str | None = None
    tone: str = "bad"
    regresses: bool = False  # a pull request that brings one has the verdict `regression`
    whole_job: bool = False  # two of them are the same finding whichever items they name
    sides: tuple[str, str] = ("Before", "After")  # what its `before` and `after` are
    unit: Unit = Unit.SECONDS  # of those

    @property
    def counts(self) -> bool:
        """Its `before` and `after` are no seconds."""
        return self.unit is not Unit.SECONDS


_ROWS = (
    FindingType("regression", "Slower", regresses=True),
    FindingType("improvement", "Faster", tone="good"),
    FindingType("cache-miss", "Cache miss", "caches.misses", whole_job=True, sides=("With the cache", "Without it")),
    FindingType(
        "slow-shard", "Slow shard", "shards.slow_shards", "warn", whole_job=True, sides=("Mean shard", "Slowest shard")
    ),
    FindingType(
        "bottleneck", "Bottleneck", "builds.bottlenecks", "warn", sides=("The build if split", "The build unsplit")
    ),
    FindingType(
        "graph-breaks",
        "Graph breaks or recompiles",
        "graph_breaks.rises",
        regresses=True,
        unit=Unit.COUNT,
    ),
    FindingType("failure", "Failure", "failures.streaks"),
    FindingType("memory", "More memory", "builds.memory", "warn", sides=("Peak before", "After"), unit=Unit.BYTES),
    FindingType("drift", "Drift", tone="warn", whole_job=True),
)

TYPES = {row.name: row for row in _ROWS}
REGRESSING_TYPES = tuple(row.name for row in _ROWS if row.regresses)
TIME_CHANGE_TYPES = ("regression", "improvement")


def title_of(type_name: str, own_title: str | None) -> str:
    return own_title or TYPES[type_name].title


@cache
def detectors() -> dict[str, ModuleType]:
    """By type. They load on first use, since every process reads this table and few judge anything."""
    return {row.name: import_module(f"dashboard.analysis.detectors.{row.detector}") for row in _ROWS if row.detector}
