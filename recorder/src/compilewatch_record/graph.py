"""A build's include graph, packed. The packed form is stored, so a change to it needs a new VERSION.

It is JSON, compressed with zlib. Files are sorted by name, and numbered. Lists of numbers are written as differences.
A unit's files are written as those in which it differs from what its source reaches, and there are few.
"""

from __future__ import annotations

import base64
import json
import re
import zlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate
from typing import Any

VERSION = 1
GENERATED = "(build)/"  # in front of the name of a file in the build folder
MAX_FILES = 60_000  # unpacking takes a bit for each pair of files
MAX_UNPACKED_BYTES = 64 * 2**20

_ONE = re.compile("1")


def is_system(name: str) -> bool:
    return name.startswith("<")


def is_own(name: str) -> bool:
    """Whether the file is in the checkout, where someone can edit it."""
    return not name.startswith(("<", GENERATED))


def members(bits: int) -> list[int]:
    """The files in a set, which is an integer with a bit for each."""
    return [found.start() for found in _ONE.finditer(bin(bits)[:1:-1])]


def as_bits(files: Iterable[int], count: int) -> int:
    flags = bytearray(count // 8 + 1)
    for file in files:
        flags[file >> 3] |= 1 << (file & 7)
    return int.from_bytes(flags, "little")


def inflate(packed: bytes, limit: int = MAX_UNPACKED_BYTES) -> bytes:
    unpacker = zlib.decompressobj()
    raw = unpacker.decompress(packed, limit)
    if not unpacker.eof:
        raise ValueError(f"it is cut short, or unpacks to more than {limit // 2**20} MiB")
    return raw


@dataclass(frozen=True, repr=False)
class IncludeGraph:
    """Nothing is unpacked until it is asked for."""

    packed: bytes

    @classmethod
    def of(
        cls,
        sizes: Mapping[str, int],
        edges: Mapping[str, Mapping[str, int]],
        units: Mapping[str, Sequence[str]],
    ) -> IncludeGraph:
        """`edges` gives the line of each file's includes. `units` gives the files that each read, its source first."""
        files = sorted(sizes)
        number = {name: at for at, name in enumerate(files)}
        lines = [dict(sorted((number[to], line) for to, line in edges.get(name, {}).items())) for name in files]
        names = sorted(units)
        sources = [number[units[name][0]] for name in names]
        reads = (as_bits(map(number.__getitem__, units[name]), len(files)) for name in names)
        reached = _reached(lines)
        columns = {
            "version": VERSION,
            "files": files,
            "sizes": [sizes[name] for name in files],
            "edges": [_differences(included, at) for at, included in enumerate(lines)],
            "lines": [[] if is_system(name) else list(lines[at].values()) for at, name in enumerate(files)],
            "units": names,
            "sources": _differences(sources),
            "exceptions": [_differences(members(read ^ reached[source])) for source, read in zip(sources, reads)],
        }
        return cls(zlib.compress(json.dumps(columns, separators=(",", ":")).encode()))

    def to_json(self) -> str:
        return base64.b64encode(self.packed).decode()

    @cached_property
    def columns(self) -> Any:
        return json.loads(inflate(self.packed))

    @cached_property
    def files(self) -> list[str]:
        return list(self.columns["files"])

    @cached_property
    def sizes(self) -> list[int]:
        return list(self.columns["sizes"])

    @cached_property
    def edges(self) -> list[dict[int, int]]:
        """For each file, those that it includes, with the line. That is 0 in a system's header, or for `-include`."""
        return [
            dict(zip(_sums(steps, at), lines or [0] * len(steps)))
            for at, (steps, lines) in enumerate(zip(self.columns["edges"], self.columns["lines"]))
        ]

    @cached_property
    def sources(self) -> dict[str, int]:
        """By unit."""
        return dict(zip(self.columns["units"], _sums(self.columns["sources"])))

    @cached_property
    def reads(self) -> dict[str, int]:
        """By unit, the set of files that it read, with its source. `members` lists one."""
        reached = _reached(self.edges)
        return {
            unit: reached[source] ^ as_bits(_sums(steps), len(reached))
            for (unit, source), steps in zip(self.sources.items(), self.columns["exceptions"])
        }

    def files_read(self, unit: str) -> list[str]:
        return list(map(self.files.__getitem__, members(self.reads[unit])))


def _differences(numbers: Iterable[int], start: int = 0) -> list[int]:
    listed = [start, *numbers]
    return [later - earlier for earlier, later in zip(listed, listed[1:])]


def _sums(differences: list[int], start: int = 0) -> list[int]:
    return list(accumulate(differences, initial=start))[1:]


def _reached(edges: Sequence[Mapping[int, int]]) -> list[int]:
    """What each file leads to. Within cycles it may fall short, which costs only a few more exceptions."""
    order, seen = [], bytearray(len(edges))
    path = [(-1, iter(range(len(edges))))]
    while path:
        if (file := next((each for each in path[-1][1] if not seen[each]), None)) is None:
            order.append(path.pop()[0])
        else:
            seen[file] = 1
            path.append((file, iter(edges[file])))
    reached = [0] * len(edges)
    for file in order[:-1] * 2:
        bits = 1 << file
        for included in edges[file]:
            bits |= reached[included]
        reached[file] = bits
    return reached
