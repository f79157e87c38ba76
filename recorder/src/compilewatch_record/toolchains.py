"""Asks a compiler for its version, its own include folders, and the files that a source reads."""

from __future__ import annotations

import os
import re
import shutil
import subprocess
from typing import NamedTuple

from compilewatch_record.commands import CACHE, SERVERS, Invocation

_VERSION = re.compile(r"\b(gcc|clang) version (\d[\w.]*)|^(rustc) (\d[\w.-]*)|^(Cuda) compilation.* V([\d.]+)", re.M)
_FOLDERS = re.compile(r"#include <\.\.\.>[^\n]*\n(.*?)^End of", re.DOTALL | re.MULTILINE)
_MOVES_FOLDERS = ("-stdlib", "--sysroot", "-isysroot", "--target", "-target", "--gcc-", "-nostdinc", "-m32")


class Toolchain(NamedTuple):
    name: str  # g++, whether it was called as c++ or as x86_64-linux-gnu-g++-12
    version: str
    folders: tuple[str, ...]


_known: dict[tuple[str, ...], Toolchain] = {}


def toolchain_of(invocation: Invocation) -> Toolchain:
    options = [word for option in invocation.options if option[0].startswith(_MOVES_FOLDERS) for word in option]
    is_c = all(source.endswith(".c") for source in invocation.sources) and "++" not in invocation.family
    question = ["-E", "-v", *options, "-x", "c" if is_c else "c++", os.devnull]
    if invocation.family in ("rustc", "nvcc"):
        question = ["--version"]
    named = invocation.path(invocation.compiler) if "/" in invocation.compiler else invocation.compiler
    if (key := (named, invocation.environment.get("PATH", ""), *question)) not in _known:
        _known[key] = _described(invocation, question)
    return _known[key]


def _described(invocation: Invocation, question: list[str]) -> Toolchain:
    try:
        answer = _ask(invocation, question)
    except OSError:
        return Toolchain(invocation.family, "", ())
    said, name, version = os.fsdecode(answer.stdout + answer.stderr), invocation.family, ""
    if found := _VERSION.search(said):
        name, version = filter(None, found.groups())
    if "++" in invocation.family:
        name = {"gcc": "g++", "clang": "clang++"}.get(name, name)
    folders = [line.strip() for listed in _FOLDERS.findall(said) for line in listed.splitlines()]
    if invocation.family == "nvcc":
        host = Invocation((invocation.values("-ccbin") or ["g++"])[-1], invocation.folder, invocation.environment)
        name, folders = "nvcc", list(toolchain_of(host).folders)
    return Toolchain(name, version, tuple(map(os.path.realpath, folders)))


def list_dependencies(invocation: Invocation, source: str) -> bytes:
    """The depfile that the compile did not write. It costs a run of the preprocessor."""
    answer = _ask(invocation, [*invocation.without_outputs(), "-M", source])
    return b"" if answer.returncode else answer.stdout


def real_compiler(invocation: Invocation) -> str:
    """Past any cache that poses as the compiler, whose statistics a question would change."""
    folders = invocation.environment.get("PATH", os.defpath).split(os.pathsep)
    name = os.path.basename(invocation.compiler)
    given = [invocation.compiler] if "/" in invocation.compiler else []
    for path in map(invocation.path, given + [os.path.join(folder, name) for folder in folders]):
        if shutil.which(path) and os.path.basename(os.path.realpath(path)) not in (CACHE, *SERVERS):
            return path
    raise FileNotFoundError(f"{name} is not on the PATH")


def _ask(invocation: Invocation, words: list[str]) -> subprocess.CompletedProcess[bytes]:
    writes_files = ("DEPENDENCIES_OUTPUT", "SUNPRO_DEPENDENCIES")
    environment = {name: value for name, value in invocation.environment.items() if name not in writes_files}
    return subprocess.run(
        [real_compiler(invocation), *words],
        cwd=invocation.folder,
        env=environment | {"LC_ALL": "C"},
        stdin=subprocess.DEVNULL,
        capture_output=True,
    )
