"""Hashes of the parts of a test's cache keys. Never the parts themselves, which hold source.

A key has some 600 parts, nearly all of them settings that every test shares. So a process writes those once, and
each test has its own few parts, the name of that table, and the settings in which it differs from it.
"""

from __future__ import annotations

import hashlib
from collections.abc import Collection

KEY_PROPERTY = "compilewatch.key"
SETTINGS_PROPERTY = "compilewatch.settings"
OWN_PARTS = ("gm", "example_inputs", "fx_kwargs")
HASH_CHARS = 6
MAX_PARTS_PER_TEST = 24

Parts = dict[str, str]  # a hash for each


def combined(hashes: Collection[str]) -> str:
    """One hash for a part that had these, over a test's graphs, in any order."""
    if len(hashes) == 1:
        return next(iter(hashes))[:HASH_CHARS]
    return hashlib.sha256(" ".join(sorted(hashes)).encode()).hexdigest()[:HASH_CHARS]


class KeyWriter:
    def __init__(self) -> None:
        self._settings: Parts = {}
        self._name = ""

    def write(self, parts: Parts) -> tuple[str, str]:
        """The test's key and, the first time, the table. Both are `PART:HASH` words; no hash means "not set"."""
        table = ""
        if not self._name:
            self._settings = {part: value for part, value in sorted(parts.items()) if part not in OWN_PARTS}
            self._name = hashlib.sha256(_words(self._settings).encode()).hexdigest()[:HASH_CHARS]
            table = _words({"settings": self._name} | self._settings)
        differing = sorted({part for part, _ in parts.items() ^ self._settings.items()} - set(OWN_PARTS))
        own = {part: parts.get(part, "") for part in [*OWN_PARTS, *differing][:MAX_PARTS_PER_TEST]}
        return _words({"settings": self._name} | own), table


def _words(parts: Parts) -> str:
    return " ".join(f"{part}:{value}" for part, value in parts.items())
