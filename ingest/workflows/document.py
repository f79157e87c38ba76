"""A stranger's YAML as a tree that knows where each value is in the text. No tag is obeyed, and scalars stay text."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

import yaml

from ingest import limits
from ingest.errors import InputError, LimitError

Path = tuple[str | int, ...]

_MOST_VALUES, _MOST_CHARS, _DEEPEST = 100_000, 4 * limits.MAX_WORKFLOW_BYTES, 50  # with every alias written out


@dataclass(slots=True)
class YamlNode:
    """A scalar has `text`, a sequence `items` and a mapping `fields`. The others are empty, as is a missing value."""

    start: int = 0
    end: int = 0  # of its last value, so before any comment
    kind: type = str
    text: str = ""
    items: list["YamlNode"] = field(default_factory=list)
    fields: dict[str, "YamlNode"] = field(default_factory=dict)
    key_start: int = 0
    key_end: int = 0
    is_flow: bool = False
    height: int = 0

    def __getitem__(self, key: str | int) -> "YamlNode":
        return self.items[key] if isinstance(key, int) else self.fields.get(key) or YamlNode()

    def texts(self) -> list[str]:
        """Of a value that may be one scalar or a list of them."""
        return [node.text for node in (self, *self.items) if node.text]

    def scalars(self, path: Path = ()) -> Iterator[tuple[Path, str]]:
        if self.text:
            yield path, self.text
        children: list[tuple[str | int, YamlNode]] = [*enumerate(self.items), *self.fields.items()]
        for key, child in children:
            yield from child.scalars((*path, key))

    def plain(self) -> Any:
        if self.kind is dict:
            return {key: child.plain() for key, child in self.fields.items()}
        return [child.plain() for child in self.items] if self.kind is list else self.text


def parse_yaml(text: str) -> YamlNode:
    """Raises InputError."""
    if len(text) > limits.MAX_WORKFLOW_BYTES:
        raise LimitError(f"is larger than the limit of {limits.MAX_WORKFLOW_BYTES:,} bytes")
    try:
        return _Builder(text).root()
    except (yaml.YAMLError, ValueError, OverflowError) as error:  # the last two for an escape that is no character
        raise InputError(f"is not valid YAML: {error}") from None


class _Builder:
    def __init__(self, text: str) -> None:
        self._text = text
        self._events: Iterator[Any] = yaml.parse(text, yaml.SafeLoader)
        self._anchors: dict[str, tuple[YamlNode, int, int]] = {}
        self._values = self._chars = 0

    def root(self) -> YamlNode:
        first = next((event for event in self._events if isinstance(event, yaml.NodeEvent)), None)
        return self._node(first, 0) if first else YamlNode()

    def _node(self, event: Any, depth: int) -> YamlNode:
        start, end = event.start_mark.index, event.end_mark.index
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self._anchors:
                raise InputError("has an alias of nothing, or of itself")
            node, values, chars = self._anchors[event.anchor or ""]
            self._spend(values, chars, depth + node.height)
            return replace(node, start=start, end=end)
        values, chars = self._values, self._chars
        node = YamlNode(start, end, text=getattr(event, "value", ""))
        self._spend(1, len(node.text), depth)
        if isinstance(event, yaml.CollectionStartEvent):
            node.kind, node.is_flow = (
                dict if isinstance(event, yaml.MappingStartEvent) else list,
                bool(event.flow_style),
            )
            self._fill(node, depth + 1)
        elif event.style in ("|", ">"):  # it takes the blank lines after it
            node.end = start + len(self._text[start:end].rstrip())
        if event.anchor:
            self._anchors[event.anchor] = node, self._values - values, self._chars - chars
        return node

    def _fill(self, node: YamlNode, depth: int) -> None:
        while not isinstance(event := next(self._events), yaml.CollectionEndEvent):
            child = self._node(event, depth)
            if node.kind is dict:
                key, child = child, self._node(next(self._events), depth)
                child.key_start, child.key_end = key.start, key.end
                node.fields[key.text] = child
            else:
                node.items.append(child)
            node.end, node.height = child.end, max(node.height, child.height + 1)
        if node.is_flow and event.end_mark:
            node.end = event.end_mark.index

    def _spend(self, values: int, chars: int, depth: int) -> None:
        self._values, self._chars = self._values + values, self._chars + chars
        if self._values > _MOST_VALUES or self._chars > _MOST_CHARS or depth > _DEEPEST:
            raise LimitError("holds too much, or nests too deeply, once its aliases are written out")
