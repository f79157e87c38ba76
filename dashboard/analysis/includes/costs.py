"""What each #include, each header and a precompiled header are worth in a full build."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import PurePosixPath
from typing import NamedTuple

import numpy as np

from dashboard.analysis.includes.dominators import NO_EDGE, UNITS_AT_ONCE, Edges, as_masks, forests
from dashboard.analysis.includes.graphs import brought_by
from dashboard.analysis.includes.prices import UnitPrices
from dashboard.analysis.stats.robust import Floats, Mask
from ingest.schema.include_graph import IncludeGraph, is_own, is_system

# A precompiled header is forced on every unit, so most must read it already. It must save this share of the build.
PRECOMPILED_READERS, PRECOMPILED_WORTH = 0.5, 0.01
MOST_CANDIDATES = 200
SETTLED_COMMITS = 50  # without an edit, after which one of the project's own headers may be precompiled


class IncludeLine(NamedTuple):
    """What would leave a full build without this line, counting only what no other line brings in."""

    file: str
    line: int
    header: str
    units: int  # that would read less
    bytes: int
    seconds: float
    paid_seconds: float  # the same, with each unit counted as often as a run compiles it

    @property
    def is_own_header(self) -> bool:
        """As where a.cpp includes a.h, which nobody would cut."""
        return not is_system(self.header) and PurePosixPath(self.file).stem == PurePosixPath(self.header).stem


class HeaderCost(NamedTuple):
    name: str
    units: int
    bytes: int  # this and the next: what would leave a full build if nothing included it
    seconds: float
    rebuild_seconds: float | None  # of all the units that read it. None unless it is the project's own
    edits: int | None  # None too if no commit's files are known
    edit_seconds: float | None  # what its edits rebuild, in the mean commit


class Precompilable(NamedTuple):
    """Its seconds leave out what the headers before it hold, and the time to load a precompiled header."""

    name: str
    units: int
    seconds: float
    paid_seconds: float


@dataclass(frozen=True)
class IncludeCosts:
    """Each list has the costliest first."""

    units: int
    compiled_units: int
    traced_units: int
    seconds: float  # the CPU time of a full build
    commits: int  # whose changed files are known
    lines: list[IncludeLine]
    headers: list[HeaderCost]
    precompilable: list[Precompilable]

    @property
    def cuts(self) -> list[IncludeLine]:
        return [line for line in self.lines if line.bytes and not line.is_own_header]

    @property
    def edited(self) -> list[HeaderCost]:
        found = [header for header in self.headers if header.edits]
        return sorted(found, key=lambda header: (-(header.edit_seconds or 0), -header.units * (header.edits or 0)))


def include_costs(
    graph: IncludeGraph, prices: UnitPrices, commits: Sequence[Collection[str]] = (), paid: Floats | None = None
) -> IncludeCosts:
    """`commits` has the files that each changed. `paid` has the share of runs that compile each unit."""
    build = _Build(graph, prices, np.ones(len(graph.sources)) if paid is None else paid, commits)
    by_edge, by_file = build.leaving()
    totals = len(graph.sources), prices.compiled, prices.traced, float(prices.seconds.sum()), len(commits)
    return IncludeCosts(*totals, build.lines(by_edge), build.headers(by_file), build.precompilable())


def has_precompiled_header(units: Collection[str]) -> bool:
    return any(unit.endswith((".gch", ".pch")) for unit in units)


class _Build:
    def __init__(self, graph: IncludeGraph, prices: UnitPrices, paid: Floats, commits: Sequence[Collection[str]]):
        self._graph, self._prices, self._paid, self._commits = graph, prices, paid, len(commits)
        self._edges, self._sizes = Edges.of(graph), np.array(graph.sizes, np.float64)
        self._edits = Counter(name for changed in commits for name in set(changed))

    def leaving(self) -> tuple[Floats, Floats]:
        """By edge and by file: the units, bytes, seconds and paid seconds that hang on it alone."""
        by_edge, by_file = np.zeros((4, len(self._edges.line))), np.zeros((4, len(self._sizes)))
        width, timed = len(self._sizes), sorted(self._prices.timed_headers.items())
        cells, limits = np.array([*((unit * width + file, took) for (unit, file), took in timed), (np.inf, 0)]).T
        for forest in forests(self._graph, self._edges):
            size = forest.beneath(self._sizes)
            seconds = size * self._prices.per_byte[forest.unit]
            # No more can leave with a header than a trace saw within it.
            at = np.searchsorted(cells, wanted := forest.unit * width + forest.file)
            seconds = np.where(cells[at] == wanted, np.minimum(seconds, limits[at]), seconds)
            alone = np.flatnonzero(forest.only_edge != NO_EDGE)
            for row, figures in enumerate([np.ones(len(size)), size, seconds, seconds * self._paid[forest.unit]]):
                np.add.at(by_edge[row], forest.only_edge[alone], figures[alone])
                np.add.at(by_file[row], forest.file, figures)
        return by_edge, by_file

    def lines(self, by_edge: Floats) -> list[IncludeLine]:
        edges, files = self._edges, self._graph.files
        order = np.lexsort((-by_edge[1], -by_edge[2]))
        order = order[self._is_own_line[order]]
        places = np.stack([edges.includer, edges.line, edges.included])[:, order].tolist()
        figures = *by_edge[:2, order].astype(np.int64).tolist(), *by_edge[2:, order].tolist()
        return [
            IncludeLine(files[includer], line, files[included], *rest)
            for includer, line, included, *rest in zip(*places, *figures, strict=True)
        ]

    def headers(self, by_file: Floats) -> list[HeaderCost]:
        """The project's own, and those that it names. What a system's header includes is its own affair."""
        files, (units, rebuild, *_) = self._graph.files, self._over_readers
        included = self._edges.included
        listed = np.unique(included[self._is_own_line | self._is_own[included]])
        listed = listed[units[listed] > 0]
        rows = []
        for file in listed[np.lexsort((-by_file[1, listed], -by_file[2, listed]))].tolist():
            edits = self._edits[files[file]] if self._commits and self._is_own[file] else None
            each_commit = None if edits is None else float(rebuild[file]) * edits / self._commits
            figures = int(units[file]), int(by_file[1, file]), float(by_file[2, file])
            each_edit = float(rebuild[file]) if self._is_own[file] and self._prices.compiled else None
            rows.append(HeaderCost(files[file], *figures, each_edit, edits, each_commit))
        return rows

    def precompilable(self) -> list[Precompilable]:
        """Greedily. What they hold is still parsed once, and must not change, or each change would rebuild all."""
        graph, (units, _, rates, paid_rates) = self._graph, self._over_readers
        if has_precompiled_header(graph.sources) or not self._prices.compiled:
            return []
        gains = self._sizes * np.stack([rates, paid_rates]) * (1 - 1 / np.maximum(units, 1))
        is_stable = np.array([is_system(name) or (is_own(name) and self._is_settled(name)) for name in graph.files])
        named = np.unique(self._edges.included[self._is_own_line])
        named = named[is_stable[named] & (units[named] > PRECOMPILED_READERS * len(graph.sources))]
        named = named[np.argsort(-units[named], kind="stable")][:MOST_CANDIDATES]
        held = {file: np.array(brought_by(graph, file)) for file in named.tolist()}
        held, chosen = {file: files for file, files in held.items() if is_stable[files].all()}, []
        while held:
            best = max(held, key=lambda file: gains[0, held[file]].sum())
            seconds, paid_seconds = gains[:, held[best]].sum(axis=1).tolist()
            if seconds <= PRECOMPILED_WORTH * self._prices.seconds.sum():
                break
            chosen.append(Precompilable(graph.files[best], int(units[best]), seconds, paid_seconds))
            gains[:, held.pop(best)] = 0
        return chosen

    def _is_settled(self, name: str) -> bool:
        return self._commits >= SETTLED_COMMITS and not self._edits[name]

    @cached_property
    def _is_own(self) -> Mask:
        return np.array(list(map(is_own, self._graph.files)), np.bool_)

    @cached_property
    def _is_own_line(self) -> Mask:
        """By edge. One without a line was forced by a flag."""
        return self._is_own[self._edges.includer] & (self._edges.line > 0)

    @cached_property
    def _over_readers(self) -> Floats:
        """By file, over the units that read it: their count, seconds, seconds a byte, and paid seconds a byte."""
        prices, reads = self._prices, list(self._graph.reads.values())
        figures = np.stack([np.ones(len(reads)), prices.seconds, prices.per_byte, prices.per_byte * self._paid])
        sums = np.zeros((len(figures), len(self._sizes)))
        for first in range(0, len(reads), UNITS_AT_ONCE):
            cells = np.flatnonzero(as_masks(reads[first : first + UNITS_AT_ONCE], len(self._sizes)))
            unit, file = np.divmod(cells, len(self._sizes))
            for row, values in enumerate(figures):
                np.add.at(sums[row], file, values[first + unit])
        return sums
