"""What compilers did during one test, and its form as JUnit properties."""

from __future__ import annotations

import json
import math
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

NUMBERS = ("compile_seconds", "cache_hits", "cache_misses", "graph_breaks", "recompiles")
MAX_REASONS = 20
MAX_REASON_CHARS = 200

Properties = list[tuple[str, object]]


@dataclass
class Figures:
    """`numbers` has a key from NUMBERS for each thing that was measured, and no other."""

    numbers: dict[str, float] = field(default_factory=dict)
    break_reasons: list[dict[str, Any]] = field(default_factory=list)  # reason, and where known file and line
    recompile_reasons: list[str] = field(default_factory=list)
    startup: bool = False

    @property
    def compiled(self) -> bool:
        return any(self.numbers.values())

    def add(self, other: Figures) -> None:
        for name, value in other.numbers.items():
            self.numbers[name] = self.numbers.get(name, 0) + value
        self.break_reasons += other.break_reasons
        self.recompile_reasons += other.recompile_reasons
        self.startup |= other.startup

    def to_properties(self) -> Properties:
        properties: Properties = [(name, round(value, 6)) for name, value in self.numbers.items()]
        if self.break_reasons:
            properties.append(("break_reasons", json.dumps(self.break_reasons[:MAX_REASONS])))
        if self.recompile_reasons:
            distinct = list(dict.fromkeys(self.recompile_reasons))
            properties.append(("recompile_reasons", json.dumps(distinct[:MAX_REASONS])))
        if self.startup:
            properties.append(("startup", "true"))
        return properties

    @classmethod
    def from_properties(cls, properties: Iterable[tuple[str, object]]) -> Figures:
        """Tests record properties too, so any name may come with any value."""
        figures = cls()
        for name, value in properties:
            if name in NUMBERS and isinstance(value, (int, float)) and 0 <= value < math.inf:
                figures.numbers[name] = value if name == "compile_seconds" else int(value)
            elif name == "break_reasons":
                figures.break_reasons = _json_list(value, dict)
            elif name == "recompile_reasons":
                figures.recompile_reasons = _json_list(value, str)
            elif name == "startup":
                figures.startup = value == "true"
        return figures


def _json_list(value: object, wanted: type) -> list[Any]:
    try:
        return [entry for entry in json.loads(str(value)) if isinstance(entry, wanted)][:MAX_REASONS]
    except (ValueError, TypeError):
        return []
