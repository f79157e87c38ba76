"""Every item of a job, summarised over a few runs, to search, sort and page.

The summary takes a pass over whole jobs, so each process keeps the last few. All that follows it works on arrays, and
only the rows on show become objects.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field
from functools import cached_property, lru_cache

import numpy as np
from django.db.models import Max

from dashboard.analysis.model.history import History
from dashboard.analysis.model.stretches import alike_columns, gone_since
from dashboard.analysis.stats import robust
from dashboard.analysis.stats.robust import Floats, Ints, Mask
from dashboard.facts.conclusions import conclusion_of, unit_costs
from dashboard.facts.snapshots import Snapshot, read_history
from dashboard.models.cold_costs import ColdCosts
from dashboard.queries.shared.sampling import Sample, spread
from dashboard.queries.shared.trends import Trend, finished_seconds, typical, typical_at_first
from ingest.models import Job, Repository
from ingest.schema.columns import OUTCOME_NAMES
from ingest.schema.kinds import KINDS, kinds_at, summed_level
from ingest.schema.names import location

MOST_CELLS = 2_000_000
MOST_RUNS, LEAST_RUNS = 30, 6
KEPT_TABLES = 3
FIGURES = ("compile_seconds", "graph_breaks", "recompiles")


@dataclass
class ItemRow:
    item: int
    kind: str
    name: str
    params: dict[str, str] | None
    outcome: str | None
    gone: bool
    trend: list[float | None]
    latest: float | None
    typical: float | None
    change: float | None
    compile_seconds: float | None
    graph_breaks: float | None
    recompiles: float | None

    @property
    def tone(self) -> str:
        if self.typical is None or self.change is None:
            return "muted"
        return Trend(
            [value for value in self.trend if value is not None], self.typical, self.typical - self.change
        ).tone


@dataclass
class Location:
    """A file, class or folder, and the time of the items in it."""

    name: str
    items: int
    seconds: float
    share: float


class ItemTable:
    """`typical` leaves out the runs in which an item did not finish. `change` is since the period began.

    A unit whose work is measured has its cold cost in both, since its times show only its luck with the cache."""

    def __init__(self, history: History, costs: ColdCosts) -> None:
        self.runs = len(history.points)
        self.items, self.names, self.kinds, self.params = history.items, history.names, history.kinds, history.params
        self.seconds = finished_seconds(history)
        self.outcomes = history.outcomes[-1].copy()
        self.gone = _gone(history)
        now = typical(self.seconds)
        self.figures: dict[str, Floats] = {
            "latest": history.cost()[-1].copy(),
            "typical": now,
            "change": np.where(robust.count(self.seconds) > 1, now - typical_at_first(self.seconds), robust.NAN),
        } | {name: history.numbers[name][-1].copy() for name in FIGURES if (history.number(name) > 0).any()}
        # A header's or a template's time is summed over the units that happened to compile.
        self.figures["change"][history.of_kind("header") | history.of_kind("template")] = np.nan
        if costs.packed:
            first, last = costs.of(self.items, history.points[0].started.timestamp()), costs.of(self.items)
            known = ~np.isnan(last)
            self.figures["typical"][known], self.figures["change"][known] = last[known], (last - first)[known]

    @cached_property
    def kind_names(self) -> list[str]:
        """Steps come last, so the first is the finest."""
        return [KINDS[code] for code in np.unique(self.kinds).tolist()]

    @cached_property
    def main_kind(self) -> str:
        """Of the kinds that add up to the job's time, the one that takes the most: not a build's one smoke test."""
        summed = [kind for kind in self.kind_names if kind in kinds_at(summed_level(self.kind_names))]
        seconds = np.bincount(self.kinds, np.nan_to_num(self.figures["typical"]))
        return max(summed or self.kind_names, key=lambda kind: seconds[KINDS.index(kind)])

    def select(self, kind: str, text: str = "", place: str = "", sort: str = "-typical") -> Ints:
        """The columns in order, those that are gone last. Each word of `text` must be in the name or params."""
        wanted = self.kinds == KINDS.index(kind)
        if place:
            names, codes = self._places
            wanted &= codes == names.get(place, -1)
        columns = np.flatnonzero(wanted)
        for word in text.lower().split():
            searched = self._searched
            columns = np.array([column for column in columns.tolist() if word in searched[column]], np.intp)
        name = sort.removeprefix("-")
        values = self._name_ranks if name == "name" else self.figures.get(name, self.figures["typical"])
        keys = values[columns] * (-1 if sort.startswith("-") else 1)
        return columns[np.lexsort((keys, self.gone[columns]))]

    def rows(self, columns: Ints, trends: bool = True) -> Iterator[ItemRow]:
        absent = np.full(len(self.items), np.nan)
        figures = [self.figures.get(name, absent)[columns] for name in ("latest", "typical", "change", *FIGURES)]
        for column, *values in zip(columns.tolist(), *map(_known, figures), strict=True):
            identity = int(self.items[column]), KINDS[self.kinds[column]], self.names[column], self.params[column]
            trend = _known(self.seconds[:, column]) if trends else []
            yield ItemRow(*identity, OUTCOME_NAMES[self.outcomes[column]], bool(self.gone[column]), trend, *values)

    def places(self, kind: str) -> list[Location]:
        """Where the time of the items that still run goes, the most first."""
        names, codes = self._places
        wanted = (self.kinds == KINDS.index(kind)) & ~self.gone
        counts = np.bincount(codes[wanted]).tolist()
        seconds = np.bincount(codes[wanted], robust.zeroed(self.figures["typical"][wanted])).tolist()
        total = sum(seconds)
        found = [Location(*row, row[-1] / total) for row in zip(names, counts, seconds, strict=False) if row[-1] > 0]
        return sorted(found, key=lambda place: -place.seconds)

    @cached_property
    def _places(self) -> tuple[dict[str, int], Ints]:
        """Each place's number, and each column's. A model's place is its params."""
        names: dict[str, int] = {}
        found = (
            " · ".join(params.values()) if params else location(KINDS[kind], name)
            for kind, name, params in zip(self.kinds.tolist(), self.names, self.params, strict=True)
        )
        return names, np.array([names.setdefault(place, len(names)) for place in found], np.intp)

    @cached_property
    def _searched(self) -> list[str]:
        pairs = zip(self.names, self.params, strict=True)
        return [(" ".join([name, *params.values()]) if params else name).lower() for name, params in pairs]

    @cached_property
    def _name_ranks(self) -> Ints:
        return np.argsort(sorted(range(len(self.names)), key=self._searched.__getitem__))


def item_table(repository: Repository, sample: Sample) -> ItemTable | None:
    """None when no run of the sample has measurements left."""
    parts = [part for part in sample.parts if part.size and not part.thinned]
    if not parts:
        return None
    affordable = MOST_CELLS // max(part.size for part in parts)
    parts = spread(parts, max(LEAST_RUNS, min(MOST_RUNS, affordable)))
    jobs = tuple(job.pk for part in parts for job in part.jobs)
    # A job that is stored again gets new blocks, and so is read anew.
    newest = Job.objects.filter(pk__in=jobs).aggregate(block=Max("blocks"))["block"]
    judged = conclusion_of(parts[-1].jobs[0]).cold_build_seconds
    return summarise(_Question((repository.uid, jobs, newest, judged), repository, parts))


@dataclass(frozen=True)
class _Question:
    key: Hashable
    repository: Repository = field(compare=False)
    parts: list[Snapshot] = field(compare=False)


@lru_cache(maxsize=KEPT_TABLES)
def summarise(question: _Question) -> ItemTable | None:
    history = read_history(question.repository, question.parts, fields={"seconds", *FIGURES})
    latest = question.parts[-1]
    return ItemTable(history, unit_costs(latest.stream, latest.run.branch)) if len(history.items) else None


def _gone(history: History) -> Mask:
    """The items that the latest finished runs no longer have."""
    whole = [all(job.ended_well for job in point.jobs) for point in history.points]
    present, gone = history.present(), np.zeros(len(history.items), np.bool_)
    absent = np.flatnonzero(~present[-1])
    for ran, columns in alike_columns(present[:, absent]):
        gone[absent[columns]] = gone_since(np.flatnonzero(ran).tolist(), whole, min_runs=1) is not None
    return gone


def _known(values: Floats) -> list[float | None]:
    return [None if value != value else round(value, 3) for value in values.tolist()]
