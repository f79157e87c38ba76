"""A configured build's compile commands, from compile_commands.json, ninja, or the file that `record` wrote."""

import json
import os
import re
import shlex
import shutil
import subprocess
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from compilewatch_record import MARK
from compilewatch_record.cli import DEFAULT_OUTPUT
from compilewatch_record.commands import Invocation, invocation_of
from compilewatch_record.places import BUILD_MARKERS, folder_with, is_within
from ingest.errors import InputError
from ingest.text import open_text

DATABASE = "compile_commands.json"
SOURCES = (".c", ".cc", ".cpp", ".cxx", ".c++", ".C", ".cu", ".m", ".mm")
HEADERS = (".h", ".hh", ".hpp", ".hxx", ".cuh", ".inc", ".inl", ".ipp", ".tcc", ".def")

_OUTPUT = re.compile(r"""\s-o\s*("[^"]+"|'[^']+'|\S+)""")
# A precompiled header would hold the working tree's headers on both sides.
_USES_A_PRECOMPILED_HEADER = re.compile(r"""\s(?:-Xclang\s+)?-include-pch\s+(?:-Xclang\s+)?(?:"[^"]+"|'[^']+'|\S+)""")
_PRECOMPILES = re.compile(r"-emit-pch|-x\s*\S+-header")


@dataclass(frozen=True)
class CompileCommand:
    """It stays text until it is needed, since splitting a thousand takes seconds."""

    directory: str
    source: str
    text: str

    def invocation(self) -> Invocation | None:
        words = shlex.split(_USES_A_PRECOMPILED_HEADER.sub("", self.text))
        return invocation_of(words, self.directory, os.environ, program=os.path.realpath(shutil.which(words[0]) or ""))


Commands = dict[str, CompileCommand]  # by output


@dataclass
class ConfiguredBuild:
    folder: str
    commands: Commands
    recorded_checkout: str | None = None


def moved(text: str, folders: Mapping[str, str]) -> str:
    """With each path in one of these folders moved to another."""
    olds = "|".join(map(re.escape, sorted(folders, key=len, reverse=True)))
    path = rf"""(^|[\s="',:;<@(]|-I|-i[a-z]+)({olds})(?=$|[/\s"'\\,:;=>)])"""
    return re.sub(path, lambda found: found[1] + folders[found[2]], text)


def moved_command(command: CompileCommand, folders: Mapping[str, str]) -> CompileCommand:
    return CompileCommand(*(moved(text, folders) for text in (command.directory, command.source, command.text)))


def read_build(path: Path) -> ConfiguredBuild:
    file = next((each for each in (path / DATABASE, path) if each.is_file()), None)
    try:
        if not file and (path / "build.ninja").is_file():
            listed = subprocess.run(["ninja", "-C", path, "-t", "compdb"], capture_output=True, check=True).stdout
            return ConfiguredBuild(str(path.resolve()), _commands(json.loads(listed)))
        with (file := file or path / DEFAULT_OUTPUT).open("rb") as stream:
            found = json.load(open_text(stream))
        build = _recorded(found) if MARK in found else ConfiguredBuild(str(file.resolve().parent), _commands(found))
    except (OSError, subprocess.CalledProcessError):
        raise InputError(
            f"found no compile commands in {path}. Configure CMake with -DCMAKE_EXPORT_COMPILE_COMMANDS=ON, "
            "or run a whole build under `compilewatch record` and name the file that it writes."
        ) from None
    except (ValueError, TypeError, LookupError, AttributeError) as error:
        raise InputError(f"{file} is neither a whole {DATABASE} nor a record of a build ({error!r})") from None
    if not build.commands:
        raise InputError(f"{file} has no command that compiles C, C++ or CUDA")
    marked = folder_with((*BUILD_MARKERS, "config.status"), next(iter(build.commands.values())).directory)
    build.folder = os.path.realpath(marked or build.folder)
    return build


def _recorded(record: Any) -> ConfiguredBuild:
    entries = [
        {"directory": each["directory"], "file": source, "arguments": [*each["arguments"], "-c", source, "-o", output]}
        for each in record["commands"]
        for source, output in each["files"]
    ]
    checkout = record["checkout"]
    folder = os.path.commonpath([each["directory"] for each in entries] or [checkout])
    return ConfiguredBuild(checkout if is_within(checkout, folder) else folder, _commands(entries), checkout)


def _commands(entries: Any) -> Commands:
    commands = {}
    for entry in entries:
        folder, text = entry["directory"], entry.get("command") or shlex.join(entry.get("arguments", ()))
        if entry["file"].endswith(SOURCES) and text and not _PRECOMPILES.search(text):
            source, output = os.path.normpath(Path(folder, entry["file"])), _OUTPUT.findall(text)
            commands[f"{folder} {output[-1] if output else source}"] = CompileCommand(folder, source, text)
    return commands
