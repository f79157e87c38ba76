"""Finds every reader's markers in a block of a log at once."""

from collections.abc import Iterator
from functools import cache
from itertools import groupby, pairwise

from ahocorasick_rs import BytesAhoCorasick, Implementation, MatchKind

Match = tuple[int, int]  # where a marker is, and a bit for each list that has it

# Lines are dense where this many markers come within this many bytes, several times in a row.
DENSE_MARKERS, DENSE_BYTES, DENSE_SAMPLES = 8, 2_048, 4
_MARKERS_A_PASS = 64  # the most that the search takes with vector instructions, which makes it ten times as quick


class Finder:
    """The quick search reports no overlaps, so a marker also stands for the shorter ones inside it."""

    def __init__(self, lists: tuple[tuple[bytes, ...], ...]) -> None:
        markers = sorted({marker for own in lists for marker in own})
        passes = -(-len(markers) // _MARKERS_A_PASS)
        self._passes = []
        for at in range(passes):
            group = markers[at * len(markers) // passes : (at + 1) * len(markers) // passes]
            bits = [
                sum(1 << bit for bit, own in enumerate(lists) if any(part in marker for part in own))
                for marker in group
            ]
            self._passes.append((BytesAhoCorasick(group, MatchKind.LeftmostLongest, Implementation.DFA), bits))

    def find(self, block: bytes) -> list[Match]:
        return sorted(
            [
                (at, bits[marker])
                for search, bits in self._passes
                for marker, at, _ in search.find_matches_as_indexes(block)
            ]
        )


@cache
def finder_for(*lists: tuple[bytes, ...]) -> Finder:
    return Finder(lists)


def marked_lines(block: bytes, matches: list[Match]) -> list[list[int]]:
    """The start, the end and the bits of each line that has a marker."""
    lines: list[list[int]] = []
    end = -1
    for at, bits in matches:
        if at < end:
            lines[-1][2] |= bits
        else:
            end = block.find(b"\n", at)
            lines.append([block.rfind(b"\n", 0, at) + 1, end, bits])
    return lines


def dense_stretches(block: bytes, matches: list[Match], wanted: int) -> Iterator[tuple[int, int, int]]:
    """The start and end of each run of lines that is thick with the wanted markers, and its middle one's bits."""
    samples = [match for match in matches if match[1] & wanted][::DENSE_MARKERS]
    end = 0
    for is_dense, pairs in groupby(pairwise(samples), lambda pair: pair[1][0] - pair[0][0] < DENSE_BYTES):
        if is_dense and len(stretch := list(pairs)) >= DENSE_SAMPLES:
            start = max(end, block.rfind(b"\n", 0, stretch[0][0][0]) + 1)
            end = block.find(b"\n", stretch[-1][1][0]) + 1
            yield start, end, stretch[len(stretch) // 2][0][1]
