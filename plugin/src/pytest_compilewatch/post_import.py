"""Runs a callback as soon as someone else has imported a module."""

from __future__ import annotations

import sys
from collections.abc import Callable, Sequence
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any


class PostImportHook:
    def __init__(self, name: str, callback: Callable[[ModuleType], None]) -> None:
        self._name = name
        self._callback = callback
        self._searching = False

    def install(self) -> None:
        module = sys.modules.get(self._name)
        if module is None:
            sys.meta_path.insert(0, self)
        else:
            self._callback(module)

    def remove(self) -> None:
        # A new list, as another thread may be walking the old one.
        if self in sys.meta_path:
            sys.meta_path = [finder for finder in sys.meta_path if finder is not self]

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        if name != self._name or self._searching:
            return None
        spec = self._ask_other_finders(path, target)
        if spec is not None and hasattr(spec.loader, "exec_module"):
            spec.loader = _NotifyingLoader(spec, self._imported)  # type: ignore[assignment]
        return spec

    def _ask_other_finders(self, path: Sequence[str] | None, target: ModuleType | None) -> ModuleSpec | None:
        self._searching = True  # other import hooks search the same way, and would call this one back
        try:
            specs = (each.find_spec(self._name, path, target) for each in sys.meta_path if hasattr(each, "find_spec"))
            return next(filter(None, specs), None)
        finally:
            self._searching = False

    def _imported(self, module: ModuleType) -> None:
        self.remove()
        self._callback(module)


class _NotifyingLoader:
    """Stands in for a loader until the module runs, so that the module only ever sees its real one."""

    def __init__(self, spec: ModuleSpec, callback: Callable[[ModuleType], None]) -> None:
        self._spec = spec
        self._loader: Any = spec.loader
        self._callback = callback

    def __getattr__(self, name: str) -> Any:
        return getattr(self._loader, name)

    def exec_module(self, module: ModuleType) -> None:
        self._spec.loader = module.__loader__ = self._loader
        self._loader.exec_module(module)
        self._callback(module)
