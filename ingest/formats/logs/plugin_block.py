"""The block that pytest-compilewatch prints on CI. docs/plugin.md gives its form."""

import json
import re
from collections.abc import Iterator

from ingest.formats.logs.lines import LineReader
from ingest.formats.reading import MESSAGE_CHARS, Rank, quoted
from ingest.formats.versions import is_safe_to_keep
from ingest.schema.cache_keys import KEY, TABLE, from_words
from ingest.schema.metrics import PHASES
from ingest.schema.results import OUTCOMES, Json, Measurement

VERSION = "1"

# `docker compose` puts the service in front.
_LINE = re.compile(r"(?:[\w.-]+ +\| )?\s*compilewatch: (\w+)( .*|)$")
_FIELD = re.compile(r' (\w+)=("(?:[^"\\]++|\\.)*+"|[^\s"]++)')
_FIGURES = {
    "seconds": ("seconds", float),
    "compile": ("compile_seconds", float),
    "hits": ("cache_hits", int),
    "misses": ("cache_misses", int),
    "breaks": ("graph_breaks", int),
    "recompiles": ("recompiles", int),
    "bypasses": ("cache_bypasses", int),
    "recompiling": ("recompile_seconds", float),
    "nodes": ("graph_nodes", int),
    "guards": ("guards", int),
    "kernels": ("kernels", int),
    "cpu": ("cpu_seconds", float),
    **{phase.removesuffix("_seconds"): (phase, float) for phase in PHASES},
}
_KEYS = {"key": KEY, "settings": TABLE}


class PluginBlock(LineReader):
    """Each line stands alone, so blocks may interleave. Unknown fields and kinds of line are from a later plugin."""

    format_name = "plugin"
    markers = (b"compilewatch: ",)
    rank = Rank.DETAIL

    _open_blocks = 0
    _too_new = False

    def read(self, line: str) -> None:
        if not (found := _LINE.match(line)):
            return
        word, rest = found.groups()
        try:
            if word == "begin" and rest.startswith(" version="):
                self._begin(dict(_fields(rest))["version"])
            elif word == "end" and rest.startswith(" listed="):
                self._open_blocks -= 1
            elif not self._too_new and "=" in rest:
                self._read_content(word, rest)
        except ValueError:
            self.reading.warn(f"has a line of pytest-compilewatch that is cut short or damaged: {quoted(line)}")

    def finish(self) -> None:
        if self._open_blocks:
            self.reading.warn("has a block of pytest-compilewatch that is cut short")

    def _begin(self, version: str) -> None:
        self._open_blocks += 1
        self._too_new = version != VERSION
        if self._too_new:
            self.reading.warn(f"has version {quoted(version)} of pytest-compilewatch's block; upgrade compilewatch")

    def _read_content(self, word: str, rest: str) -> None:
        if word in OUTCOMES:
            self._read_test(word, rest)
        elif word == "env":
            self.reading.results.environment.update(pair for pair in _fields(rest) if is_safe_to_keep(*pair))
        elif word == "warning":
            self.reading.warn(f"pytest-compilewatch says: {dict(_fields(rest)).get('text', '')[:MESSAGE_CHARS]}")

    def _read_test(self, outcome: str, rest: str) -> None:
        """The name follows the figures, and the reasons follow the name: damage there costs only the reasons."""
        test = Measurement("test", "", outcome)
        details: Json = {}
        try:
            for key, value in _fields(rest):
                if key == "test":
                    test.name = value
                elif "***" in value and key in (*_FIGURES, "reruns"):  # the digits happen to be a secret's
                    self.reading.warn("has figures of pytest-compilewatch that GitHub masked")
                elif key in _FIGURES:
                    field, number = _FIGURES[key]
                    test.set_figure(field, number(value))
                else:
                    _add_detail(details, key, value)
        finally:
            if test.name:
                test.details = details or None
                self.reading.add(test)
        if not test.name:
            raise ValueError


def _fields(text: str) -> Iterator[tuple[str, str]]:
    at = 0
    while at < len(text):
        if not (field := _FIELD.match(text, at)):
            raise ValueError
        at = field.end()
        yield field[1], json.loads(field[2]) if field[2].startswith('"') else field[2]


def _add_detail(details: Json, key: str, value: str) -> None:
    if key == "startup":
        details[key] = value == "true"
    elif key == "reruns":
        details[key] = int(value)
    elif key in ("recompile", "bypass"):
        details.setdefault(f"{key}_reasons", []).append(value)
    elif key in _KEYS:
        details[_KEYS[key]] = from_words(value)
    elif key == "break":
        details.setdefault("break_reasons", []).append({"reason": value})
    elif key == "at" and "break_reasons" in details:
        file, _, line = value.rpartition(":")
        details["break_reasons"][-1] |= {"file": file, "line": int(line)} if line.isdecimal() else {"file": value}
