"""Changes one value in YAML's text, and leaves every other character as it is.

Each change is read back, and refused unless it changed just that value. So an anchor that others share, or a layout
that was not foreseen, gives no patch rather than a wrong one.
"""

import json
import re
from collections.abc import Callable
from contextlib import suppress
from textwrap import dedent, indent
from typing import Any

from ingest.errors import InputError
from ingest.workflows.document import Path, YamlNode, parse_yaml

Value = str | list[str] | dict[str, Any]


class PatchError(Exception):
    """The change cannot safely be made to this file."""


class YamlText:
    def __init__(self, text: str) -> None:
        self.text, self.root = text, parse_yaml(text)
        self._line_end = "\r\n" if text.partition("\n")[0].endswith("\r") else "\n"
        self._step = " " * (self._column(self.root["jobs"].start) - self._column(self.root["jobs"].key_start) or 2)

    def at(self, path: Path) -> YamlNode:
        node = self.root
        for key in path:
            node = node[key]
        return node

    def set(self, path: Path, value: Value, *, before: str | None = None) -> None:
        """Makes the mappings that lead to it. A new key comes last, or above the key `before`."""
        owner, key = self.at(path[:-1]), path[-1]
        if owner.kind is str and not owner.text:
            return self.set(path[:-1], {str(key): value}, before=before)
        if owner.kind is not dict or not isinstance(key, str):
            raise PatchError(f"{path[-2]} is not a mapping")
        if key in owner.fields:
            change = self._replacing(owner, owner[key], value)
        elif owner.is_flow:
            last = max((node.end for node in owner.fields.values()), default=owner.end - 1)
            change = last, last, f"{', ' if owner.fields else ''}{key}: {_inline(value, in_flow=True)}"
        else:
            margin = " " * self._column(next(iter(owner.fields.values())).key_start)
            lines = indent(f"{key}:{self._block(value)}", margin)
            is_placed = before in owner.fields and owner[before or ""].key_start != owner.start
            change = self._above(owner[before or ""].key_start, lines) if is_placed else self._below(owner.end, lines)
        return self._apply(change, path[:-1], lambda data: data.update({key: value}))

    def replace(self, path: Path, old: str, new: str) -> None:
        """Within a scalar, its first `old`."""
        node = self.at(path)
        if old not in node.text:
            raise PatchError(f"{path[-1]} does not hold {old!r}")
        value = node.text.replace(old, new, 1)
        with suppress(PatchError, ValueError):
            start = self.text.index(old, node.start, node.end)
            written = new.replace("\n", "\n" + _margin(self.text[self._line_start(start) : start]))
            return self._apply((start, start + len(old), written), path[:-1], lambda data: _put(data, path[-1], value))
        return self.set(path, value)

    def insert(self, path: Path, lines: str, *, after: bool) -> int:
        """Puts a list's items beside the item at `path`, with their own comments. Returns how many they are."""
        lines, owner, item = dedent(lines).strip("\n"), self.at(path[:-1]), self.at(path)
        new, place = parse_yaml(lines + "\n").plain(), int(path[-1]) + after
        if owner.is_flow or not isinstance(new, list):
            raise PatchError("the steps are not a list with one to a line")
        dash = self.text.rfind("-", 0, item.start)
        gap = max(2, self._column(item.start) - self._column(dash))
        lines = indent(_with_gap(lines, gap), " " * self._column(dash))
        change = self._below(item.end, lines) if after else self._above(dash, lines)
        if len(owner.items) > 1 and re.search(r"\n[ \r]*\n", self.text[owner.items[0].end : owner.items[1].start]):
            change = (change[0], change[1], "\n" + change[2]) if after else change
        elif not after:
            change = change[0], change[1], change[2].rstrip("\n") + "\n"
        self._apply(change, path[:-1], lambda data: _put(data, slice(place, place), new))
        return len(new)

    def _replacing(self, owner: YamlNode, node: YamlNode, value: Value) -> tuple[int, int, str]:
        colon = self.text.find(":", node.key_end) + 1
        if owner.is_flow:
            return colon, node.end, f" {_inline(value, in_flow=True)}"
        margin = " " * self._column(node.key_start)
        if isinstance(value, list) and node.kind is list and not node.is_flow:
            dash = self.text.find("-", node.start, node.items[0].start + 1)
            dash = dash if dash >= 0 else self.text.rfind("-", 0, node.items[0].start)
            return dash, node.end, f"\n{' ' * self._column(dash)}".join(f"- {_inline(item)}" for item in value)
        first, _, rest = self._block(value).partition("\n")
        end = self._line_stop(node.end)  # a comment there stays on the first line
        return colon, end, first + self.text[node.end : end] + ("\n" + indent(rest, margin) if rest else "")

    def _block(self, value: Value) -> str:
        """What follows the colon of a key in the first column."""
        if isinstance(value, dict):
            return "\n" + indent("\n".join(f"{key}:{self._block(inner)}" for key, inner in value.items()), self._step)
        if isinstance(value, str) and "\n" in value:
            return (" |\n" if value.endswith("\n") else " |-\n") + indent(value.removesuffix("\n"), self._step)
        return f" {_inline(value)}"

    def _below(self, end: int, lines: str) -> tuple[int, int, str]:
        return self._line_stop(end), self._line_stop(end), "\n" + lines

    def _above(self, start: int, lines: str) -> tuple[int, int, str]:
        """And above the comments that belong to that line."""
        column, at = self._column(start), self._line_start(start)
        while at and self.text.startswith(" " * column + "#", earlier := self._line_start(at - 1)):
            at = earlier
        is_spaced = at and not self.text[self._line_start(at - 1) : at].strip()
        return at, at, lines + ("\n\n" if is_spaced else "\n")

    def _apply(self, change: tuple[int, int, str], path: Path, intended: Callable[[Any], None]) -> None:
        start, end, written = change
        text = self.text[:start] + written.replace("\n", self._line_end) + self.text[end:]
        expected = data = self.root.plain()
        for key in path:
            data = data[key]
        intended(data)
        with suppress(InputError):
            if _trimmed((root := parse_yaml(text)).plain()) == _trimmed(expected):
                self.text, self.root = text, root
                return
        raise PatchError("the change would alter more than it should")

    def _line_start(self, at: int) -> int:
        return self.text.rfind("\n", 0, at) + 1

    def _line_stop(self, at: int) -> int:
        stop = re.compile(r"\r?\n|\Z").search(self.text, at)
        return stop.start() if stop else at

    def _column(self, at: int) -> int:
        return len(self.text[self._line_start(at) : at].lstrip("\ufeff"))


def _put(data: Any, key: object, value: object) -> None:
    data[key] = value


def _trimmed(data: Any) -> Any:
    """A script at the very end of a file may gain or lose its last line end."""
    if isinstance(data, dict):
        return {key: _trimmed(value) for key, value in data.items()}
    return [_trimmed(value) for value in data] if isinstance(data, list) else data.rstrip("\n")


def _margin(line: str) -> str:
    return line[: len(line) - len(line.lstrip(" "))]


def _with_gap(lines: str, gap: int) -> str:
    """For files that write `-   name:`."""
    return re.sub(r"(?m)^([- ] )", rf"\1{' ' * (gap - 2)}", lines)


def _inline(value: Value, *, in_flow: bool = False) -> str:
    if isinstance(value, dict):
        return f"{{ {', '.join(f'{key}: {_inline(inner, in_flow=True)}' for key, inner in value.items())} }}"
    if isinstance(value, list):
        return f"[{', '.join(_inline(item, in_flow=True) for item in value)}]"
    with suppress(InputError):
        if "\n" not in value and parse_yaml(f"[{value}]" if in_flow else f"- {value}").plain() == [value]:
            return value
    return json.dumps(value, ensure_ascii=False)
