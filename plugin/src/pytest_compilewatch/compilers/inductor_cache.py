"""Inductor's cache of graphs: each lookup with the parts of its key, and each graph that went past the cache.

Dynamo's records count lookups only from torch 2.11 on, and never bypasses. `FxGraphCache.load_with_key` sees every
lookup, local or remote, even under a hit of AOTAutograd's cache.
"""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache, wraps
from typing import Any

from pytest_compilewatch.figures import Figures
from pytest_compilewatch.keys import OWN_PARTS, Parts, combined
from pytest_compilewatch.post_import import PostImportHook

SWITCHED_OFF = "The FX graph cache is switched off"
# `[hash] name: value`, `[hash] name[0]: value` or `[hash] name[option]: value`
COMPONENT = re.compile(r"\[(\w+)\] (\w+)(?:\[(\d+)\]|(\[[\w.-]{1,100}\]))?")
UNSET = (": None", ": False")  # half of all settings; one that is missing counts as unset


class InductorCache:
    def __init__(self) -> None:
        self._hook = PostImportHook("torch._inductor.codecache", self._watch_lookups)
        self._originals: list[tuple[Any, str, Any]] = []
        self._known = True
        self._seen = _Seen()

    def start(self) -> None:
        self._hook.install()

    def stop(self) -> None:
        self._hook.remove()
        for owner, name, original in self._originals:
            setattr(owner, name, original)

    def watch_events(self, utils: Any) -> None:
        """Torch tells its event log of each bypass, whether or not that log is kept."""
        with suppress(Exception):
            self._wrap(utils.CompileEventLogger, "instant", self._note_event)

    def take(self, compiled: bool) -> Figures | None:
        """None when this torch's lookups cannot be seen."""
        if not self._known:
            return None
        if not (compiled or self._seen.found or self._seen.graph_bypasses):
            return Figures()
        seen, self._seen = self._seen, _Seen()
        return seen.figures(sees_bypasses=any(name == "instant" for _, name, _ in self._originals))

    def _watch_lookups(self, codecache: Any) -> None:
        try:
            self._wrap(codecache.FxGraphCache, "load_with_key", self._note_lookup)
        except Exception:
            self._known = False

    def _wrap(self, owner: Any, name: str, note: Callable[..., None]) -> None:
        original, call = vars(owner)[name], getattr(owner, name)

        @wraps(call)
        def call_and_note(*args: Any, **kwargs: Any) -> Any:
            result = call(*args, **kwargs)
            with suppress(Exception):
                note(result, *args, **kwargs)
            return result

        setattr(owner, name, staticmethod(call_and_note))
        self._originals.append((owner, name, original))

    def _note_lookup(self, result: Any, /, *_args: Any, is_backward: bool = False, **_kwargs: Any) -> None:
        try:
            graph, info = result
        except (TypeError, ValueError):
            self._known = False
            return
        self._seen.found.append(graph is not None)
        if not is_backward:  # it follows from the forward graph, and would pass off a new shape as a new graph
            self._seen.components.update(info["components"])
            self._seen.lacks_a_key |= not info["components"]

    def _note_event(
        self, _result: None, event_name: str, metadata: dict[str, Any], *_args: Any, **_kwargs: Any
    ) -> None:
        if event_name == "fx_graph_cache_disabled":
            self._seen.graph_bypasses.append(SWITCHED_OFF)
        elif event_name == "fx_graph_cache_bypass":
            self._seen.graph_bypasses.append(metadata.get("cache_bypass_reason", ""))
        elif event_name == "autograd_cache_bypass":
            self._seen.autograd_bypasses.append(metadata.get("cache_bypass_reason", ""))


class _Seen:
    """During one test. Any thread may add to these."""

    def __init__(self) -> None:
        self.found: list[bool] = []
        self.components: set[str] = set()
        self.lacks_a_key = False  # torch 2.7 gives none under a hit of AOTAutograd's cache
        self.graph_bypasses: list[str] = []
        self.autograd_bypasses: list[str] = []

    def figures(self, sees_bypasses: bool) -> Figures:
        hits = sum(self.found)
        figures = Figures({"cache_hits": hits, "cache_misses": len(self.found) - hits})
        if sees_bypasses:
            # What keeps a graph out of Inductor's cache keeps it out of AOTAutograd's too, so the two never add up.
            figures.numbers["cache_bypasses"] = max(len(self.graph_bypasses), len(self.autograd_bypasses))
            others = [reason for reason in self.autograd_bypasses if reason and reason not in self.graph_bypasses]
            figures.bypass_reasons = [*filter(None, self.graph_bypasses), *(f"AOTAutograd: {each}" for each in others)]
        with suppress(Exception):
            parts = _parts(self.components).items()
            figures.key_parts = {part: value for part, value in parts if not (self.lacks_a_key and part in OWN_PARTS)}
        return figures


def _parts(components: set[str]) -> Parts:
    hashes = defaultdict(list)
    for part, value in filter(None, map(_part, components)):
        hashes[part].append(value)
    return {part: combined(set(values)) for part, values in hashes.items()}


@lru_cache(maxsize=2048)  # the settings come again with every graph
def _part(component: str) -> tuple[str, str] | None:
    found = COMPONENT.match(component)
    if not found or component[found.end() :] in UNSET:
        return None
    value, name, position, option = found.groups("")
    # Inputs that swap places make another key.
    return (name, position + option + value) if name in OWN_PARTS else (name + option, position + value)
