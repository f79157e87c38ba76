"""What a unit's compile was spent on, as two details of its measurement: `includes` and `templates`.

Each is one text, since a history holds many thousands. A line is a dot for each level of nesting, as `clang -H` has
it, a name, and seconds that include those of the lines beneath it:

    . include/common.h 0.812
    .. <regex> 0.603
    . … 0.004

The last line says that whatever is not listed took no more than that.
"""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from ingest import limits

INCLUDES = "includes"
TEMPLATES = "templates"
CHAIN = "chain"  # of a header: the unit and the headers through which it came, where it cost the most

_REST = "…"
_LINE = re.compile(r"^(\.{1,99}) (.+) (\d{1,9}(?:\.\d+)?)$", re.MULTILINE)
_FIGURE_CHARS = 20


class Line(NamedTuple):
    depth: int  # from 1
    name: str
    seconds: float


@dataclass
class Entry:
    name: str
    seconds: float
    children: list["Entry"] = field(default_factory=list)

    def descendants(self) -> list["Entry"]:
        return [entry for child in self.children for entry in (child, *child.descendants())]

    def lines(self, depth: int = 1) -> list[Line]:
        return [
            line for each in self.children for line in (Line(depth, each.name, each.seconds), *each.lines(depth + 1))
        ]


class Outline(NamedTuple):
    root: Entry  # nameless
    unlisted_seconds: float


def write_outline(lines: Iterable[Line], unlisted_seconds: float) -> str:
    written, room = [], limits.MAX_NAME_CHARS - _FIGURE_CHARS
    for depth, name, seconds in lines:
        room -= len(line := f"{'.' * depth} {name} {seconds:.3f}\n")
        if room >= 0:
            written.append(line)
        else:
            unlisted_seconds = max(unlisted_seconds, seconds)
    return f"{''.join(written)}. {_REST} {unlisted_seconds:.3f}"


def read_outline(text: str) -> Outline:
    path, unlisted_seconds = [Entry("", 0)], 0.0
    for dots, name, seconds in _LINE.findall(text):
        if name == _REST:
            unlisted_seconds = float(seconds)
        else:
            del path[len(dots) :]
            path[-1].children.append(entry := Entry(name, float(seconds)))
            path.append(entry)
    return Outline(path[0], unlisted_seconds)
