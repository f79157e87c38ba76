"""What compilers did during one test, and its form as JUnit properties."""

from __future__ import annotations

import json
import math
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from pytest_compilewatch.keys import KEY_PROPERTY, SETTINGS_PROPERTY, Parts

# Each figure's name in JUnit, and in the block.
NUMBERS = {
    "compile_seconds": "compile",
    "cache_hits": "hits",
    "cache_misses": "misses",
    "graph_breaks": "breaks",
    "recompiles": "recompiles",
    "cache_bypasses": "bypasses",
    "recompile_seconds": "recompiling",
    "dynamo_seconds": "dynamo",
    "aot_autograd_seconds": "aot_autograd",
    "inductor_seconds": "inductor",
    "codegen_seconds": "codegen",
    "backward_seconds": "backward",
    "tracing_seconds": "tracing",
    "lowering_seconds": "lowering",
    "xla_seconds": "xla",
    "graph_nodes": "nodes",
    "guards": "guards",
    "kernels": "kernels",
    "cpu_seconds": "cpu",
}
MAX_REASONS = 20
MAX_REASON_CHARS = 200

Properties = list[tuple[str, object]]


@dataclass
class Figures:
    """`numbers` has a key from NUMBERS for each thing that was measured, and no other."""

    numbers: dict[str, float] = field(default_factory=dict)
    break_reasons: list[dict[str, Any]] = field(default_factory=list)  # reason, and where known file and line
    recompile_reasons: list[str] = field(default_factory=list)
    bypass_reasons: list[str] = field(default_factory=list)
    startup: bool = False
    key_parts: Parts = field(default_factory=dict)  # all of them, as measured
    cache_key: str = ""  # and as reported: see `keys.KeyWriter`
    key_settings: str = ""

    @property
    def compiled(self) -> bool:
        return any(self.numbers.values())

    def add(self, other: Figures) -> None:
        for name, value in other.numbers.items():
            self.numbers[name] = self.numbers.get(name, 0) + value
        self.break_reasons += other.break_reasons
        self.recompile_reasons += other.recompile_reasons
        self.bypass_reasons += other.bypass_reasons
        self.startup |= other.startup
        self.key_parts.update(other.key_parts)

    def to_properties(self) -> Properties:
        properties: Properties = [(name, round(value, 6)) for name, value in self.numbers.items()]
        if self.break_reasons:
            properties.append(("break_reasons", json.dumps(self.break_reasons[:MAX_REASONS])))
        for name, reasons in (("recompile_reasons", self.recompile_reasons), ("bypass_reasons", self.bypass_reasons)):
            if reasons:
                properties.append((name, json.dumps(list(dict.fromkeys(reasons))[:MAX_REASONS])))
        if self.startup:
            properties.append(("startup", "true"))
        return properties

    @classmethod
    def from_properties(cls, properties: Iterable[tuple[str, object]]) -> Figures:
        """Tests record properties too, so any name may come with any value."""
        figures = cls()
        for name, value in properties:
            if name in NUMBERS and isinstance(value, (int, float)) and 0 <= value < math.inf:
                figures.numbers[name] = value if name.endswith("_seconds") else int(value)
            elif name == "break_reasons":
                figures.break_reasons = _json_list(value, dict)
            elif name in ("recompile_reasons", "bypass_reasons"):
                setattr(figures, name, _json_list(value, str))
            elif name == "startup":
                figures.startup = value == "true"
            elif name == KEY_PROPERTY:
                figures.cache_key = str(value)
            elif name == SETTINGS_PROPERTY:
                figures.key_settings = str(value)
        return figures


def _json_list(value: object, wanted: type) -> list[Any]:
    try:
        return [entry for entry in json.loads(str(value)) if isinstance(entry, wanted)][:MAX_REASONS]
    except (ValueError, TypeError):
        return []
