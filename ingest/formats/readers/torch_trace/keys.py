"""Folds the components of a function's cache keys into a hash for each part. Their values, which hold source, go."""

import hashlib
import re
from collections import defaultdict
from collections.abc import Iterable

from ingest.schema.cache_keys import KEY, OWN_PARTS, SETTINGS, TABLE
from ingest.schema.results import Json

_COMPONENT = re.compile(r"\[(\w+)\] (\w+)(?:\[(\d+)\]|(\[[\w.-]{1,100}\]))?")
_UNSET = (": None", ": False")
_BACKWARD = "] fx_kwargs[is_backward]: True"
_MAX_TABLES = 8


class KeyParts:
    def __init__(self) -> None:
        self._hashes: dict[str, set[str]] = defaultdict(set)
        self._lacks_a_key = False  # torch 2.7 logs none under a hit of AOTAutograd's cache

    def add(self, components: list[str]) -> None:
        self._lacks_a_key |= not components
        # A backward graph follows from its forward, and would pass off a new shape as a new graph.
        if any(component.endswith(_BACKWARD) for component in components):
            return
        for component in components:
            if (found := _COMPONENT.match(component)) and component[found.end() :] not in _UNSET:
                value, name, position, option = found.groups("")
                self._hashes[name if name in OWN_PARTS else name + option].add(position + option + value)

    def details(self, tables: set[str]) -> Json:
        if not self._hashes or self._lacks_a_key:
            return {}
        settings = {part: _hash(values) for part, values in sorted(self._hashes.items())}
        own = {part: settings.pop(part, "") for part in OWN_PARTS}
        name = {SETTINGS: _hash(f"{part}:{value}" for part, value in settings.items())}
        if name[SETTINGS] in tables or len(tables) >= _MAX_TABLES:
            return {KEY: name | own}
        tables.add(name[SETTINGS])
        return {KEY: name | own, TABLE: name | settings}


def _hash(values: Iterable[str]) -> str:
    return hashlib.sha256(" ".join(sorted(values)).encode()).hexdigest()[:6]
