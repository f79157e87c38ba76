"""The include graph of a whole build, from runs of which each may have compiled only a part."""

from collections.abc import Iterable

import numpy as np

from dashboard.analysis.includes.prices import INCLUDED
from dashboard.analysis.model.history import History
from dashboard.analysis.stats.amounts import LISTED_SHARE
from ingest.schema.include_graph import IncludeGraph


def latest_graph(history: History) -> IncludeGraph | None:
    """That of the latest whole build, with what the partial builds since have changed."""
    counts = np.count_nonzero(history.number(INCLUDED) > 0, axis=1)
    if not counts.any():
        return None
    is_whole = (counts >= LISTED_SHARE * counts.max()) & ~history.ended_badly.any(axis=1)
    whole = max(np.flatnonzero(is_whole).tolist(), default=counts.argmax())
    points = [history.points[at] for at in np.flatnonzero(counts).tolist() if at >= whole]
    graphs = [graph for point in points[::-1] if point.read_graph and (graph := point.read_graph())]
    return _overlaid(graphs) if len(graphs) > 1 else next(iter(graphs), None)


def _overlaid(newest_first: Iterable[IncludeGraph]) -> IncludeGraph:
    """An earlier graph adds to a file's includes only while the file has the same size, or a cut line would return."""
    sizes: dict[str, int] = {}
    edges: dict[str, dict[str, int]] = {}
    units: dict[str, list[str]] = {}
    for graph in newest_first:
        for name, size, included in zip(graph.files, graph.sizes, graph.edges, strict=True):
            if sizes.setdefault(name, size) == size:
                edges[name] = {graph.files[to]: line for to, line in included.items()} | edges.get(name, {})
        for unit in graph.sources.keys() - units.keys():
            units[unit] = [graph.files[graph.sources[unit]], *graph.files_read(unit)]
    return IncludeGraph.of(sizes, edges, units)


def brought_by(graph: IncludeGraph, file: int) -> list[int]:
    """The file, and all that it leads to."""
    found, seen = [file], {file}
    for each in found:
        new = graph.edges[each].keys() - seen
        seen |= new
        found += new
    return found


def readers_of(graph: IncludeGraph, file: int) -> int:
    bit = 1 << file
    return sum(bool(read & bit) for read in graph.reads.values())
