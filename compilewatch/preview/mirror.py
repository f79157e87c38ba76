"""The checkout and its build folder on one side of a change, mirrored in a scratch folder.

A mirror's path is a prefix and then the real path, so that relative paths between the two folders still hold.
"""

import os
import re
import shlex
import shutil
import subprocess
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from compilewatch.preview.build import HEADERS, SOURCES, Commands, CompileCommand, moved, moved_command, read_build
from compilewatch.preview.processes import Processes, SideError
from compilewatch.preview.worktree import Worktree
from compilewatch_record.commands import HIDDEN
from compilewatch_record.places import cmake_sources, is_within

_NEVER_READ = (".o", ".obj", ".lo", ".gch", ".pch", ".ninja_log", ".ninja_deps")
_MAY_HOLD_PATHS = (*HEADERS, *SOURCES, ".cmake", ".rsp", "CMakeCache.txt", "Makefile")
_LARGE_BYTES = 2**20
_CMAKE = re.compile(r"^CMAKE_COMMAND:INTERNAL=(.+)", re.MULTILINE)
_SHELL_WORD = r"""(?:[^\s"'\\;]|\\.|"(?:[^"\\]|\\.)*"|'[^']*')+"""
_HIDDEN_MACRO = re.compile(rf"'-D(\w+)={HIDDEN}'")


class Mirror:
    def __init__(self, prefix: Path, tree: Worktree, build: str, spellings: dict[str, str], *, is_base: bool) -> None:
        """`spellings` gives the real path of the checkout and of the build folder, for each way of writing them."""
        self.prefix, self.is_base = str(prefix), is_base
        self.title = f"the merge base ({tree.base[:7]})" if is_base else "the working tree"
        self.checkout, self.build = self.prefix + tree.root, self.prefix + build
        self._tree, self._build = tree, build
        self._folders = {spelt: self.prefix + real for spelt, real in spellings.items()}

    def command(self, command: CompileCommand) -> CompileCommand:
        Path((command := moved_command(command, self._folders)).directory).mkdir(parents=True, exist_ok=True)
        return command

    def mirror(self, *, copies: bool = False, ignored_folders: bool = True) -> None:
        """Files are links, unless a build tool is to run here, which might write through one."""
        tree = self._tree
        new_sources = {path for path in tree.untracked if path.endswith(SOURCES)}
        absent = {f"{tree.root}/.git", *(tree.changed | new_sources if self.is_base else ())}
        known = {path.rpartition("/")[0] for path in (*tree.tracked, *tree.untracked, *tree.changed, f"{self._build}/")}
        known |= {str(parent) for folder in known for parent in Path(folder).parents}
        waiting = [tree.root, *[self._build] * (not is_within(self._build, tree.root))]
        while waiting:
            Path(self.prefix + (folder := waiting.pop())).mkdir(parents=True, exist_ok=True)
            for entry in (entry for entry in _entries(folder) if entry.path not in absent):
                is_built = is_within(entry.path, self._build) and entry.path not in tree.tracked
                if entry.is_symlink():
                    Path(self.prefix + entry.path).symlink_to(moved(str(Path(entry).readlink()), self._folders))
                elif entry.is_file():
                    self._add_file(entry, copies=copies, is_built=is_built)
                elif entry.path in known or (is_built and self._build != tree.root):
                    waiting += [entry.path] * (entry.path != tree.root)
                elif ignored_folders:
                    Path(self.prefix + entry.path).symlink_to(entry.path)
        if self.is_base:
            tree.write_base(self.checkout)

    def _add_file(self, entry: os.DirEntry[str], *, copies: bool, is_built: bool) -> None:
        """A unity source or a precompiled header's list names the checkout's files by their whole paths."""
        mirrored = Path(self.prefix + entry.path)
        if entry.name.endswith(_NEVER_READ):
            return
        if is_built and entry.name.endswith(_MAY_HOLD_PATHS):
            mirrored.write_bytes(os.fsencode(moved(os.fsdecode(Path(entry).read_bytes()), self._folders)))
            shutil.copystat(entry, mirrored)
        elif not copies:
            mirrored.symlink_to(entry.path)
        elif not is_built or entry.stat().st_size < _LARGE_BYTES or entry.name.endswith((".a", ".so")):
            shutil.copy2(entry, mirrored)

    def configure(self, processes: Processes) -> Commands:
        """Runs CMake with the build folder's settings. The commands have the real paths."""
        cmake = _CMAKE.search(Path(self._build, "CMakeCache.txt").read_text(errors="replace"))
        settings = ["-DCMAKE_EXPORT_COMPILE_COMMANDS=ON", "-DFETCHCONTENT_FULLY_DISCONNECTED=ON"]
        folders = ["-S", f"{self.prefix}{cmake_sources(self._build)}", "-B", self.build]
        done = processes.run([cmake[1] if cmake else "cmake", *folders, *settings], self.build)
        if done.returncode:
            raise SideError(f"CMake fails on {self.title}", self.real(os.fsdecode(done.stderr)))
        return {
            self.real(key): CompileCommand(*map(self.real, (each.directory, each.source, each.text)))
            for key, each in read_build(Path(self.build)).commands.items()
        }

    def real(self, text: str) -> str:
        return text.replace(self.prefix, "")

    def with_macro_values(self, commands: Commands, processes: Processes) -> tuple[Commands, Collection[str]]:
        """A record has none, so they are taken from what `make -n` prints. Also returns the macros that it lacks."""
        printed, unknown = [], set()
        with suppress(OSError, subprocess.TimeoutExpired):
            printed = self.real(os.fsdecode(processes.run(["make", "-nk"], self.build, 120).stdout)).splitlines()

        def filled(command: CompileCommand) -> CompileCommand:
            lines = sorted(printed, key=lambda line: Path(command.source).name not in line)

            def value(hidden: re.Match[str]) -> str:
                pattern = re.compile(rf"""(?<!\S)(?=["']?-D\s*["']?{hidden[1]}=)(?:-D\s+)?{_SHELL_WORD}""")
                if found := next(filter(None, map(pattern.search, lines)), None):
                    return shlex.join(shlex.split(found[0]))
                unknown.add(hidden[1])
                return f"-D{hidden[1]}"

            return CompileCommand(command.directory, command.source, _HIDDEN_MACRO.sub(value, command.text))

        return {key: filled(command) for key, command in commands.items()}, unknown


def _entries(folder: str) -> list[os.DirEntry[str]]:
    with suppress(FileNotFoundError, PermissionError), os.scandir(folder) as entries:
        return list(entries)
    return []
