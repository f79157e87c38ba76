"""Who includes whom in one job, and which includes came or went between jobs."""

import base64
import zlib
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache
from itertools import accumulate, chain

from compilewatch_record.graph import MAX_FILES, VERSION, IncludeGraph, is_own, is_system, members
from ingest import limits
from ingest.errors import InputError

__all__ = ["IncludeChange", "IncludeGraph", "as_graph", "include_changes", "is_own", "is_system", "joined", "members"]


@dataclass
class IncludeChange:
    """One #include line that brought files into units, or took them out."""

    added: bool
    chain: list[str]  # the includer, what the line names, and then the way to most of the bytes
    line: int  # in the includer, on the side that has it. 0 for a header that a flag forces in
    units: list[str] = field(default_factory=list)
    bytes: int = 0  # over all those units, and never negative


def include_changes(after: IncludeGraph, earlier: Iterable[IncludeGraph], units: Iterable[str]) -> list[IncludeChange]:
    """Largest first. Each unit is set against the first of `earlier` that has it, so give the newest first.

    Only files that a unit gained or lost count, each once. A line that names what the unit read anyway is no change.
    """
    waiting = {unit for unit in units if unit in after.sources}
    changes: dict[tuple[bool, str, str], IncludeChange] = {}
    for before in earlier if waiting else ():
        found = sorted(waiting.intersection(before.sources))
        for added, one, other in ((True, after, before), (False, before, after)) if found else ():
            for unit, (names, line, size) in _Side(one, other).entries(found):
                change = changes.setdefault((added, names[0], names[1]), IncludeChange(added, names, line))
                change.units.append(unit)
                change.bytes += size
        if not (waiting := waiting.difference(found)):
            break
    return sorted(changes.values(), key=lambda change: (-change.bytes, change.chain))


_Entry = tuple[list[str], int, int]  # a chain, its first line, and its bytes in one unit


class _Side:
    """Finds the lines through which units read files in one graph that they did not read in the other."""

    def __init__(self, graph: IncludeGraph, other: IncludeGraph) -> None:
        self._graph, self._other = graph, other
        numbers = {name: at for at, name in enumerate(graph.files)}
        self._here = [numbers.get(name, -1) for name in other.files]
        self._other_sizes = dict(zip(self._here, other.sizes, strict=True))
        self._project = {at for at, name in enumerate(graph.files) if not is_system(name)}
        self._share_out = cache(self._shared_out)

    def entries(self, units: Iterable[str]) -> Iterator[tuple[str, _Entry]]:
        edges = self._graph.edges
        for unit in units:
            read, source = set(members(self._graph.reads[unit])), self._graph.sources[unit]
            only = frozenset(read.difference(map(self._here.__getitem__, members(self._other.reads[unit])), [source]))
            includers = (
                [file for file in (read - only) & self._project if not only.isdisjoint(edges[file])] if only else []
            )
            # A line in a file that was edited is the likelier cause.
            includers.sort(key=lambda file: (self._other_sizes.get(file) == self._graph.sizes[file], file))
            yield from ((unit, entry) for entry in self._share_out(tuple(includers), only))

    def _shared_out(self, includers: tuple[int, ...], files: frozenset[int]) -> list[_Entry]:
        graph, left, entries = self._graph, set(files), []
        for includer in includers:
            for line, first in sorted((line, to) for to, line in graph.edges[includer].items() if to in left):
                if first in left:
                    way, size = self._take(first, left)
                    entries.append(([graph.files[file] for file in (includer, *way)], line, size))
        return entries

    def _take(self, first: int, left: set[int]) -> tuple[list[int], int]:
        """Removes all that `first` leads to. Returns the way to the heaviest part, and the bytes."""
        graph, order, children = self._graph, [first], {}
        left.remove(first)
        for file in order:
            children[file] = [to for to in graph.edges[file] if to in left]
            left.difference_update(children[file])
            order += children[file]
        weights: dict[int, int] = {}
        for file in reversed(order):
            weights[file] = graph.sizes[file] + sum(weights[child] for child in children[file])
        way = [first]
        while children[last := way[-1]] and not is_system(graph.files[last]):
            if weights[heaviest := max(children[last], key=weights.__getitem__)] < graph.sizes[last]:
                break
            way.append(heaviest)
        return way, weights[first]


def joined(graphs: Iterable[IncludeGraph | None]) -> IncludeGraph | None:
    """For a job that recorded several builds, or ran in shards. Of a unit that is in two, the later stands."""
    distinct = list(dict.fromkeys(filter(None, graphs)))
    if len(distinct) < 2 or len({name for graph in distinct for name in graph.files}) > MAX_FILES:
        return max(distinct, key=lambda graph: len(graph.packed), default=None)
    sizes: dict[str, int] = {}
    edges: dict[str, dict[str, int]] = defaultdict(dict)
    units: dict[str, Sequence[str]] = {}
    for graph in distinct:
        sizes.update(zip(graph.files, graph.sizes, strict=True))
        for name, included in zip(graph.files, graph.edges, strict=True):
            edges[name].update((graph.files[to], line) for to, line in included.items())
        units |= {unit: [graph.files[source], *graph.files_read(unit)] for unit, source in graph.sources.items()}
    return IncludeGraph.of(sizes, edges, units)


def as_graph(value: object, name: str = "include_graph") -> IncludeGraph | None:
    """Checks a graph that came in JSON, so that no later use of it can fail."""
    if value is None:
        return None
    try:
        packed = base64.b64decode(value if isinstance(value, str) else "?", validate=True)
        _check(IncludeGraph(packed))
    except (ValueError, TypeError, LookupError, RecursionError, zlib.error) as error:
        raise InputError(f'"{name}" is damaged: {error}') from None
    return IncludeGraph(packed)


def _check(graph: IncludeGraph) -> None:
    columns = graph.columns
    if columns["version"] != VERSION:
        raise ValueError("it is from a later compilewatch")
    files, units = graph.files, columns["units"]
    if max(len(files), len(units)) > MAX_FILES:
        raise ValueError(f"it has more files or units than the limit of {MAX_FILES:,}")
    "".join([*files, *units]).encode()  # they are text
    shapes = [(len(columns[key]), len(files)) for key in ("sizes", "edges", "lines")]
    shapes += [(len(columns[key]), len(set(units))) for key in ("sources", "exceptions")]
    shapes += [
        (len(lines), len(steps)) for lines, steps in zip(columns["lines"], columns["edges"], strict=True) if lines
    ]
    numbers = [*chain(*graph.edges), *graph.sources.values(), *chain(*map(accumulate, columns["exceptions"]))]
    figures = [*graph.sizes, *chain(*columns["lines"])]
    if (
        any(one != other for one, other in shapes)
        or not _fit(numbers, len(files))
        or not _fit(figures, limits.MAX_COUNT)
    ):
        raise ValueError("its parts do not fit together")


def _fit(numbers: Collection[int], end: int) -> bool:
    return not numbers or (isinstance(sum(numbers), int) and 0 <= min(numbers) <= max(numbers) < end)
