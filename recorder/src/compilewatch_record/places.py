"""Names for units and files that are the same wherever the checkout and the build folder are."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress

from compilewatch_record.commands import Invocation
from compilewatch_record.graph import GENERATED
from compilewatch_record.includes import File, real_folder

BUILD_MARKERS = ("CMakeCache.txt", "build.ninja")  # units here are named as in ninja's log, so a history goes on
_CMAKE_SOURCES = re.compile(r"^CMAKE_HOME_DIRECTORY:INTERNAL=(.+)", re.MULTILINE)
_CARGO_OUTPUT = re.compile(r".*/build/([\w-]+)-[0-9a-f]{16}/out(?=/)")
_CARGO_DOWNLOAD = re.compile(r".*/registry/src/[^/]+/([\w-]+?)-\d+\.\d+\.\d+[^/]*(?=/)")


def folder_with(names: Sequence[str], start: str) -> str | None:
    """The nearest that holds one of the names, from `start` upwards."""
    while not any(os.path.exists(os.path.join(start, name)) for name in names):
        if start == (start := os.path.dirname(start)):
            return None
    return start


def cmake_sources(build: str) -> str | None:
    with suppress(OSError), open(os.path.join(build, "CMakeCache.txt"), "rb") as cache:
        if found := _CMAKE_SOURCES.search(os.fsdecode(cache.read())):
            return real_folder(found[1])
    return None


def is_within(path: str, folder: str) -> bool:
    return f"{path}/".startswith(folder.rstrip("/") + "/")


class Places:
    """`note` each command while its folders exist, since pip deletes them. Then `settle`, and ask for names."""

    def __init__(self, start: str) -> None:
        self.checkout = start
        self._builds: dict[str, str | None] = {}  # by a command's folder
        self._build_folders: list[str] = []
        self._source_folders: set[str] = set()
        self._cmake_sources: list[str] = []

    def note(self, invocation: Invocation) -> None:
        if invocation.folder not in self._builds:
            build = folder_with(BUILD_MARKERS, invocation.folder)
            if build and build not in self._builds.values():
                self._cmake_sources += filter(None, [cmake_sources(build)])
            self._builds[invocation.folder] = build
        self._source_folders.update(real_folder(os.path.dirname(invocation.path(each))) for each in invocation.sources)

    def settle(self, checkout: str | None = None) -> None:
        builds = {build or folder_with(["config.status"], folder) for folder, build in self._builds.items()}
        sources = sorted(self._source_folders)
        written = [each for each in sources if not any(build and is_within(each, build) for build in builds)] or sources
        holders = (root for root in self._roots(written) if root and any(is_within(each, root) for each in written))
        self.checkout = checkout or next(holders, self.checkout)
        # In a build among the sources, nothing tells a generated file from another.
        among_sources = (self.checkout, *self._cmake_sources)
        apart = (build for build in builds if build and not any(is_within(each, build) for each in among_sources))
        self._build_folders = sorted(apart, key=len)

    def _roots(self, sources: list[str]) -> Iterator[str | None]:
        yield folder_with([".git"], self.checkout)
        yield from (folder_with([".git"], folder) or folder for folder in self._cmake_sources)
        yield self.checkout
        if sources:
            yield folder_with([".git"], sources[0])
            yield os.path.commonpath([self.checkout, *sources])

    def file_name(self, file: File) -> str:
        """`include/common.h`, `(build)/config.h` or `<regex>`."""
        if name := self._own_name(file.path):
            return name
        return f"<{file.path[len(file.folder) + 1 :] if file.folder else _after_include(file.path)}>"

    def unit_name(self, invocation: Invocation, source: str | None) -> str:
        """`source` is None for a link."""
        if invocation.family == "rustc":
            return _crate_name(invocation)
        build = self._builds.get(invocation.folder)
        if build and is_within(invocation.output, build) and not (source and invocation.has_several_steps):
            # CMake puts the whole path of a source that is outside its folder into the object's.
            return os.path.relpath(invocation.output, build).replace(f".dir{self.checkout}/", ".dir/")
        if source is None:
            return os.path.basename(invocation.output)
        folder, name = os.path.split(invocation.path(source))
        return self._own_name(os.path.join(real_folder(folder), name)) or name

    def _own_name(self, path: str) -> str | None:
        if "/site-packages/" in path:
            return None
        if found := _CARGO_OUTPUT.match(path) or _CARGO_DOWNLOAD.match(path):
            return f"{GENERATED}{found[1]}{path[found.end() :]}"
        for folder in self._build_folders:
            if is_within(path, folder):
                return GENERATED + path[len(folder) + 1 :]
        return path[len(self.checkout) :].lstrip("/") if is_within(path, self.checkout) else None


def _after_include(path: str) -> str:
    return path.rpartition("/include/")[2] if "/include/" in path else os.path.basename(path)


def _crate_name(invocation: Invocation) -> str:
    """As on cargo's timings page."""
    environment, source = invocation.environment, invocation.sources[0]
    crate = (invocation.values("--crate-name") or [os.path.basename(source).removesuffix(".rs")])[-1]
    words = [environment.get("CARGO_PKG_NAME", crate)]
    kinds = {"tests": "test", "benches": "bench", "examples": "example"}
    kind = next((kinds[part] for part in source.split("/")[-3:-1] if part in kinds and source[0] != "/"), None)
    is_test = bool(invocation.values("--test"))
    if crate.startswith("build_script_"):
        words.append("build-script")
    elif kind or "CARGO_BIN_NAME" in environment:
        words.append(f'{environment.get("CARGO_BIN_NAME", crate)} "{kind or "bin"}"')
    elif is_test:
        words.append(f'{crate} "lib"')
    is_check = not any("link" in emitted for emitted in invocation.values("--emit") or ["link"])
    mode = "-".join(["check"] * is_check + ["test"] * is_test)
    return " ".join(words) + (f" ({mode})" if mode else "")
