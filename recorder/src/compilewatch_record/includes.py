"""Who includes whom, from the files that each unit read and the #include lines in them.

A depfile lists files in the order of their first inclusion. That tells which lines the preprocessor obeyed, with no
need to work out any macro. Each file is read once, however many units include it.
"""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

_RULE = re.compile(r":(?:[ \t]+|$)(.*)", re.MULTILINE)
_INCLUDE = rb"#[ \t]*(?:include|include_next|import)\b[ \t]*"
_ANY_INCLUDE = re.compile(_INCLUDE + rb".*")
_LINE_OR_DEAD_TEXT = re.compile(
    rb"\n[ \t]*" + _INCLUDE + rb'(?:["<]([^">\n]+)[">]|(\w))'
    rb'|/\*.*?\*/|//[^\n]*|"(?:[^"\\\n]|\\.)*"|\n[ \t]*#[ \t]*if[ \t]+0[ \t\r]*(?=\n).*?#[ \t]*(?:endif|el)',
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

    def add_unit(self, source: str, depfile: bytes, folder: str, search_path: Sequence[str]) -> list[File]:
        """The files that the unit read, its source first."""
        known, files = self._files, []
        for word in (source, *paths_in(depfile)):
            path = word if word[0] == "/" else f"{folder}/{word}"
            files.append(known.get(path) or self._file(path, search_path))
        files = list(dict.fromkeys(files))
        _add_edges(files, search_path)
        return files

    def _file(self, given: str, search_path: Sequence[str]) -> File:
        path = _tidy(given)
        if path not in self._files:
            holders = (folder for folder in search_path if path.startswith(folder + "/"))
            self._files[path] = _scanned(File(path, os.path.basename(path), folder=max(holders, key=len, default="")))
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


def _scanned(file: File) -> File:
    try:
        with open(file.path, "rb") as opened:
            text = opened.read()
    except OSError:
        return file
    file.size, text = len(text), b"\n" + text.removeprefix(b"\xef\xbb\xbf")
    last = max((found.end() for found in _ANY_INCLUDE.finditer(text)), default=0)
    if (end := text.find(b"*/", last)) < 0 or text.find(b"/*", last, end) >= 0:
        end = last  # else the last of them is inside a comment, which must be seen whole
    line = counted = 0
    for found in _LINE_OR_DEAD_TEXT.finditer(text, 0, end + 2):
        if found.lastindex:
            line, counted = line + text.count(b"\n", counted, found.end()), found.end()
            if found[1]:
                name = os.fsdecode(found[1])
                file.directives.setdefault(os.path.basename(name), []).append(Directive(line, name))
            else:
                file.computed_line = file.computed_line or line
    file.unmatched = set(file.directives)
    return file


def _add_edges(files: list[File], search_path: Sequence[str]) -> None:
    open_files, read = [files[0]], {files[0].basename: [files[0]]}

    def close_down_to(depth: int) -> None:
        """A guarded header that was read before is not listed again, but it is included all the same."""
        while len(open_files) > depth:
            closed = open_files.pop()
            for basename in [name for name in closed.unmatched if name in read]:
                matched = [file for file in read[basename] if _link(closed, file, search_path)]
                if len(matched) >= len({directive.name for directive in closed.directives[basename]}):
                    closed.unmatched.remove(basename)

    for at, file in enumerate(files[1:], 1):
        for depth in range(len(open_files), 0, -1):
            if file in (includer := open_files[depth - 1]).edges or _link(includer, file, search_path):
                close_down_to(depth)
                break
        else:  # named by a file that was read a second time, by a macro, or by a flag
            if not any(_link(earlier, file, search_path) for earlier in reversed(files[:at])):
                includer = next((each for each in reversed(open_files) if each.computed_line), files[0])
                includer.edges[file] = includer.computed_line
        open_files.append(file)
        read.setdefault(file.basename, []).append(file)
    close_down_to(0)


def _link(includer: File, file: File, search_path: Sequence[str]) -> bool:
    """Adds the edge, if one of the includer's lines can mean that file."""
    for line, name in includer.directives.get(file.basename, ()) if file is not includer else ():
        folders = (os.path.dirname(includer.path), *search_path)
        is_plain = file.path.endswith(f"/{name}") and file.path[: -len(name) - 1] in folders
        if is_plain or any(_tidy(os.path.join(folder, name)) == file.path for folder in folders):
            includer.edges.setdefault(file, line)
            return True
    return False
