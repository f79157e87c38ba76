"""A module a compiler. To add one, write a class like `Compiler` and list it in COMPILERS."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import Protocol

from pytest_compilewatch.compilers.jax_jit import JaxJit
from pytest_compilewatch.compilers.torch_compile import TorchCompile
from pytest_compilewatch.figures import Figures


class Compiler(Protocol):
    """Watches one compiler in this process, without importing it and without ever raising."""

    warning: str | None  # what cannot be measured, and why

    def start(self) -> None: ...

    def stop(self) -> None: ...

    def take(self) -> Figures | None:
        """What happened since the last call; None when the compiler is not in use, or cannot be measured."""

    def environment(self) -> dict[str, str]: ...


# Each is given pytest's root folder, to shorten paths with.
COMPILERS: list[Callable[[Path], Compiler]] = [TorchCompile, JaxJit]
