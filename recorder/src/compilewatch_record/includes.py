"""Who includes whom, from the files that each unit read and the #include lines in them.

A depfile lists files in the order of their first inclusion. That tells which lines the preprocessor obeyed, with no
need to work out any macro. Each file is read once, however many units include it.
"""

from __future__ import annotations

import os
import re
import sys
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from compilewatch_record.commands import Invocation

_GCC_PRELUDE = "stdc-predef.h"
_RULE = re.compile(r":(?:[ \t]+|$)(.*)", re.MULTILINE)
_INCLUDE = rb"#[ \t]*(?:include|include_next|import)\b[ \t]*"
_ANY_INCLUDE = re.compile(_INCLUDE + rb".*")
_LINE_OR_DEAD_TEXT = re.compile(
    rb"\n[ \t]*" + _INCLUDE + rb'(?:["<]([^">\n]+)[">]|(\w))'
    rb'|/\*.*?(?:\*/|\Z)|//[^\n]*|"(?:[^"\\\n]|\\.)*"'
    rb"|\n[ \t]*#[ \t]*if[ \t]+0\b(?![ \t]*\|).*?(?:#[ \t]*(?:endif|el)|\Z)",
    re.DOTALL,
)


class Directive(NamedTuple):
    line: int
    name: str


@dataclass(eq=False)
class File:
    path: str
    basename: str
    size: int = 0
    folder: str = ""  # that of the search path, in which it was first found
    directives: dict[str, list[Directive]] = field(default_factory=dict)  # by the basename that they name
    computed_line: int = 0  # of an `#include MACRO`
    unmatched: set[str] = field(default_factory=set)  # the basenames of directives that have no edge yet
    edges: dict[File, int] = field(default_factory=dict)  # with the line, or 0 where a flag forced it in


class Includes:
    def __init__(self) -> None:
        self._files: dict[str, File] = {}

    def add_unit(self, invocation: Invocation, source: str, depfile: bytes, system: Sequence[str]) -> list[File]:
        """The files that the unit read, its source first. `system` are the compiler's own include folders."""
        folder, given = invocation.folder, invocation.values("-iquote", "-I", "-isystem", "-idirafter")
        search_path = (*(real_folder(os.path.join(folder, each)) for each in given), *system)
        forced = set(map(os.path.basename, invocation.values("-include", "-imacros")))
        known, files = self._files, []
        for word in (source, *paths_in(depfile)):
            path = word if word[0] == "/" else f"{folder}/{word}"
            files.append(known.get(path) or self._file(path, search_path))
        files = list(dict.fromkeys(files))
        walk = _Walk(files[0], search_path)
        for file in files[1:]:
            walk.enter(file, forced=file.basename in forced or (file is files[1] and file.basename == _GCC_PRELUDE))
        walk.return_to(None)
        return files

    def _file(self, given: str, search_path: Sequence[str]) -> File:
        path = _tidy(given)
        if path not in self._files:
            holders = (folder for folder in search_path if path.startswith(folder + "/"))
            self._files[path] = scanned(File(path, os.path.basename(path), folder=max(holders, key=len, default="")))
        self._files[given] = self._files[path]
        return self._files[path]


def paths_in(depfile: bytes) -> list[str]:
    rule = _RULE.search(os.fsdecode(depfile).replace("\\\n", " "))
    words = rule[1].replace("\\ ", "\0").replace("\\#", "#").replace("$$", "$") if rule else ""
    return [word.replace("\0", " ") for word in words.split() if not word.endswith((".gch", ".pch"))]


def _tidy(path: str) -> str:
    """Links among the folders are followed. A linked file keeps the name by which it is included."""
    folder, name = os.path.split(path)
    return os.path.join(real_folder(folder), name)


_real_folders: dict[str, str] = {}


def real_folder(folder: str) -> str:
    return _real_folders.get(folder) or _real_folders.setdefault(folder, os.path.realpath(folder))


def scanned(file: File) -> File:
    try:
        with open(file.path, "rb") as opened:
            text = opened.read()
    except OSError:
        return file
    file.size, text = len(text), b"\n" + text.removeprefix(b"\xef\xbb\xbf")
    last = max((found.end() for found in _ANY_INCLUDE.finditer(text)), default=0)
    line = counted = 0
    for found in _LINE_OR_DEAD_TEXT.finditer(text, 0, last):
        if found.lastindex:
            line, counted = line + text.count(b"\n", counted, found.end()), found.end()
            if found[1]:
                name = os.fsdecode(found[1])
                file.directives.setdefault(os.path.basename(name), []).append(Directive(line, name))
            else:
                file.computed_line = file.computed_line or line
    file.unmatched = set(file.directives)
    return file


class _Walk:
    """Retraces the preprocessor's way through one unit."""

    def __init__(self, source: File, search_path: Sequence[str]) -> None:
        self._source, self._search_path = source, search_path
        self._open = {source: 0}  # outermost first, each with the line that it has come to
        self._read = {source.basename: [source]}

    def enter(self, file: File, *, forced: bool) -> None:
        if forced:
            self._source.edges[file] = 0
        for includer in reversed(self._open):
            if file in includer.edges or _link(includer, file, self._search_path):
                self.return_to(includer)
                self._advance(includer, includer.edges[file])
                break
        else:  # named by a file that was read a second time, or by a macro
            if not any(_link(each, file, self._search_path) for read in self._read.values() for each in read):
                includer = next((each for each in reversed(self._open) if each.computed_line), self._source)
                includer.edges[file] = includer.computed_line
        self._open[file] = 0
        self._read.setdefault(file.basename, []).append(file)

    def return_to(self, includer: File | None) -> None:
        while self._open and (innermost := next(reversed(self._open))) is not includer:
            self._advance(innermost, sys.maxsize)
            del self._open[innermost]

    def _advance(self, file: File, line: int) -> None:
        """The lines on the way brought no new file. Each was not obeyed, or names a guarded header that was read."""
        start, self._open[file] = self._open[file], line
        for basename in [name for name in file.unmatched if name in self._read]:
            directives = file.directives[basename]
            if any(start <= directive.line <= line for directive in directives):
                matched = [each for each in self._read[basename] if _link(file, each, self._search_path)]
                if len(matched) >= len({directive.name for directive in directives}):
                    file.unmatched.remove(basename)


def _link(includer: File, file: File, search_path: Sequence[str]) -> bool:
    """Adds the edge, if one of the includer's lines can mean that file."""
    for line, name in includer.directives.get(file.basename, ()) if file is not includer else ():
        folders = (os.path.dirname(includer.path), *search_path)
        is_plain = file.path.endswith(f"/{name}") and file.path[: -len(name) - 1] in folders
        if is_plain or any(_tidy(os.path.join(folder, name)) == file.path for folder in folders):
            includer.edges.setdefault(file, line)
            return True
    return False
