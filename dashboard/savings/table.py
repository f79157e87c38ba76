"""Every kind of saving.

A kind's module has two functions. `find(source)` yields its `Lead`s. `since_taken(source, saving)` gives the figure
that the saving promised to lower, for each run since the advice was followed, and nothing if it was not.
The source is a job's `RecentRuns`, or the repository's `Period` for waste that lies between jobs.
"""

from importlib import import_module
from types import ModuleType
from typing import NamedTuple


class SavingKind(NamedTuple):
    name: str  # stored, and in JSON
    title: str
    module: str
    of_job: bool = True
    each: str = "run"  # what its seconds are saved in
    lowers: str = "the job took"
    # A job's saving must reach both, or the runners' noise would hide whether it came true.
    least_seconds: float = 10.0
    least_share: float = 0.05


_ROWS = (
    SavingKind("no-cache", "No cache", "no_cache"),
    SavingKind("idle-cache", "Cache does not hit", "idle_cache"),
    SavingKind("heavy-cache", "Heavy cache", "heavy_cache"),
    SavingKind("one-core", "One core", "one_core"),
    SavingKind("limiting-file", "Limiting file", "limiting_file"),
    # These come from the compiler's work and not from a stopwatch, so a small one is real too.
    SavingKind("costly-include", "Costly include", "costly_include", least_seconds=1, least_share=0.01),
    SavingKind("edited-header", "Edited header", "edited_header", least_seconds=1, least_share=0.01),
    SavingKind("precompile", "Precompiled header", "precompile", least_seconds=1, least_share=0.01),
    SavingKind("uneven-shards", "Uneven shards", "uneven_shards"),
    SavingKind("no-shards", "No shards", "no_shards"),
    SavingKind("queue", "Queue", "queue", of_job=False, each="job", lowers="a job lost"),
    SavingKind("superseded", "Superseded runs", "superseded", of_job=False, each="superseded run", lowers="one wasted"),
    SavingKind("flaky", "Flaky tests", "flaky", of_job=False, lowers="a run lost"),
)

KINDS = {row.name: row for row in _ROWS}


def finders(*, of_job: bool) -> dict[str, ModuleType]:
    """By kind. They load on first use, since pages need only the titles."""
    return {row.name: import_module(f"dashboard.savings.kinds.{row.module}") for row in _ROWS if row.of_job == of_job}
