"""What a unit reads only by way of one file, or of one #include line: its dominator tree.

Many units are solved together, as one forest in numpy's arrays. A node is one file in one unit.
"""

from collections.abc import Iterator, Sequence
from itertools import chain, pairwise
from typing import NamedTuple

import numpy as np

from dashboard.analysis.stats.robust import Floats, Ints, Mask
from ingest.schema.include_graph import IncludeGraph

UNITS_AT_ONCE = 32  # more would not fit the processor's cache
NO_EDGE = -1


class Edges(NamedTuple):
    """Every include of a graph, in the order of the includers."""

    includer: Ints
    included: Ints
    line: Ints
    starts: Ints  # of each file's edges, and then the end

    @classmethod
    def of(cls, graph: IncludeGraph) -> "Edges":
        counts = np.array(list(map(len, graph.edges)), np.intp)
        included = np.fromiter(chain.from_iterable(graph.edges), np.intp)
        lines = np.fromiter(chain.from_iterable(each.values() for each in graph.edges), np.intp)
        return cls(np.repeat(np.arange(len(counts)), counts), included, lines, np.append(0, counts.cumsum()))


class Forest(NamedTuple):
    """One entry a node, breadth first, so that a node comes after its parent."""

    unit: Ints
    file: Ints
    parent: Ints  # the last node that every way to it passes. A source is its own
    only_edge: Ints  # without which the unit would not read the file, or NO_EDGE
    levels: list[int]  # where each depth starts, and then the end

    def beneath(self, weights: Floats) -> Floats:
        """Of each node, the sum of the weights of the files that would leave the unit with it."""
        sums = weights[self.file]
        for start, end in reversed(list(pairwise(self.levels[1:]))):
            sums[:start] += np.bincount(self.parent[start:end], sums[start:end], start)
        return sums


def as_masks(sets: Sequence[int], files: int) -> Mask:
    """Sets × files."""
    packed = np.frombuffer(b"".join(bits.to_bytes(files // 8 + 1, "little") for bits in sets), np.uint8)
    return np.unpackbits(packed.reshape(len(sets), -1), axis=1, count=files, bitorder="little").view(np.bool_)


def forests(graph: IncludeGraph, edges: Edges) -> Iterator[Forest]:
    """Units are numbered in the graph's order."""
    sources, reads = np.array(list(graph.sources.values()), np.intp), list(graph.reads.values())
    node_at = np.empty(UNITS_AT_ONCE * len(graph.files), np.int32)
    for first in range(0, len(reads), UNITS_AT_ONCE):
        batch = slice(first, first + UNITS_AT_ONCE)
        forest, tails, heads = _search(edges, sources[batch], as_masks(reads[batch], len(graph.files)), node_at)
        _dominate(forest, tails, heads)
        yield forest._replace(unit=forest.unit + first)


def _search(edges: Edges, sources: Ints, read: Mask, node_at: np.ndarray) -> tuple[Forest, Ints, Ints]:
    """A breadth-first tree of each unit, and the two ends of each edge that it leaves out."""
    width, is_read = read.shape[1], read.ravel()
    cells, unseen = np.arange(len(sources)) * width + sources, is_read.copy()
    levels, nodes, others = [0], [(cells, np.arange(len(cells)), np.full(len(cells), NO_EDGE))], []
    while len(cells):
        levels.append(levels[-1] + len(cells))
        unseen[cells], node_at[cells] = False, np.arange(*levels[-2:])
        files = cells % width
        counts = edges.starts[files + 1] - edges.starts[files]
        owner = np.repeat(np.arange(len(cells)), counts)
        edge = np.arange(len(owner)) + (edges.starts[files] - counts.cumsum() + counts)[owner]
        to = (cells - files)[owner] + edges.included[edge]
        # Of several edges to a new file, the one whose number is left standing joins the tree.
        new = np.flatnonzero(unseen[to])
        node_at[to[new]] = new
        new = new[node_at[to[new]] == new]
        other = is_read[to]
        other[new] = False
        others.append((owner[other] + levels[-2], to[other]))
        nodes.append((cells := to[new], owner[new] + levels[-2], edge[new]))
    cells, parent, edge = map(np.concatenate, zip(*nodes, strict=True))
    tails, to = map(np.concatenate, zip(*others, strict=True))
    return Forest(cells // width, cells % width, parent, edge, levels), tails, node_at[to].astype(np.intp)


def _dominate(forest: Forest, tails: Ints, heads: Ints) -> None:
    """Lifts each node until its parent is above all of its includers (Cooper, Harvey and Kennedy's iteration)."""
    parent, sources = forest.parent, forest.levels[1]
    first_parent, moved = parent.copy(), True
    while moved:
        before = parent.copy()
        # The upper levels go first, which shortens the climb from the lower ones.
        for start, end in pairwise(np.searchsorted(tails, forest.levels).tolist()):
            tail, head = tails[start:end], heads[start:end]
            can_rise = np.flatnonzero(parent[head] >= sources)
            tail, head = tail[can_rise], head[can_rise]
            np.minimum.at(parent, head, _meeting(parent, tail, parent[head]))
        # A lifted node's first includer may since have risen past its parent.
        lifted = np.flatnonzero((parent != first_parent) & (parent >= sources))
        parent[lifted] = _meeting(parent, first_parent[lifted], parent[lifted])
        moved = not np.array_equal(before, parent)
    forest.only_edge[parent != first_parent] = NO_EDGE
    # A second includer is a second way in, unless it is itself read only through the file: a cycle.
    in_doubt = forest.only_edge[heads] != NO_EDGE
    tails, heads = tails[in_doubt], heads[in_doubt]
    forest.only_edge[heads[_meeting(parent, tails, heads) != heads]] = NO_EDGE


def _meeting(parent: Ints, one: Ints, other: Ints) -> Ints:
    """The nearest common ancestor of each pair."""
    found, waiting = np.empty_like(one), np.arange(len(one))
    while len(waiting):
        one, other = np.minimum(one, other), np.maximum(one, other)
        found[waiting] = one
        apart = np.flatnonzero((one != other) & (parent[one] != one))
        waiting, one, other = waiting[apart], one[apart], parent[other[apart]]
    return found
