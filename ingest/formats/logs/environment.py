"""The runner image, and the versions of tools and dependencies, wherever a log shows them."""

import re
from collections.abc import Callable
from functools import lru_cache

from ingest import limits
from ingest.formats.logs.lines import LineReader, Scene
from ingest.formats.reading import Reading
from ingest.formats.versions import is_safe_to_keep, names_a_dependency

_PACKAGE, _VERSION = r"([A-Za-z0-9][\w.-]{0,99})", r"(\d[\w.+!]{0,79})"
_FACTS = re.compile(
    r"(?:Image|Environment): (?P<runner_image>(?:ubuntu|windows|win\d+|macos)[\w.-]*)$"
    r"|(?:platform \w+ -- Python |Successfully set ?up (?:CPython|PyPy) \()(?P<python>\d[\w.]+)"
    r"|-- The CXX compiler identification is (?P<cxx_compiler>\w+ [\d.]+)$"
    r"|-- The CUDA compiler identification is (?P<cuda_compiler>\w+ [\d.]+)"
    r"|(?:(?: *\S+ (?:installed|updated|unchanged) - )?rustc | *- Rust Version: )"  # rustup, itself, rust-cache
    r"(?P<rustc>\d+\.\d+\.\d+[\w.-]*)(?: \(| \w+-\w+-|$)"
    r"|go version go(?P<go>\d[\w.]+) "
    r'|(?:Resolved Java |Setting Java |(?:openjdk|java) version ")(?P<java>\d[\w.+-]*)(?: from tool| as the|")'
    r"|(?:Welcome to Gradle |Downloading \S+/gradle-|.{0,200}//docs\.gradle\.org/)"
    r"(?P<gradle>\d[\d.]*\d(?:-(?:rc|milestone)-\d+)?)"
    r"|(?:swift-driver version: \S+ )?(?:Apple )?Swift version (?P<swift>\d[\w.-]*) \("
    r"|(?:MSBuild|Microsoft \(R\) Build Engine) version (?P<msbuild>\d[\d.]*\d)"
    r"|Model name: +(?P<cpu>\S.{0,150})$"
)
# Most variables hold a path or a word, and a version or a commit has a digit.
_IN_ENV_BLOCK = re.compile(
    r"  (?:(?<=\n  )|(?<=Z   ))([A-Za-z_][\w-]{0,99}+): ([^\d/\\\n]{0,100}+\d[^/\\\n]{0,200}+)\n"
)
_ASSIGNMENT = re.compile(r"(?:\++ )?(?:export |declare -x )?([A-Z][A-Z0-9_]{0,99})=([\"']?)(\S{1,200}?)\2$")
_SATISFIED = re.compile(rf"Requirement already satisfied: {_PACKAGE}")
_LAST_BRACKET = re.compile(rf"\({_VERSION}\)$")
_PINNED = re.compile(rf"(?: [+~] )?{_PACKAGE}=={_VERSION}$")  # uv's changes, and pip freeze
_LISTED = re.compile(rf"{_PACKAGE} +{_VERSION}( +\S+)?$")
_LIST_HEADER = re.compile(r"Package +Version")
_UV_INSTALLED = re.compile(r"Installed \d+ packages? in ")
_OWN_PACKAGE = re.compile(rf" *(?:Building editable for|Running setup\.py develop for) {_PACKAGE}")
_SHA = re.compile(r"\b([0-9a-f]{7})[0-9a-f]*\b")
_SEPARATORS = re.compile(r"[-_.]+")
_TRITON = re.compile(r"(?:pytorch-)?triton(?:-xpu|-rocm)?")


class Environment(LineReader):
    """A later value replaces an earlier one, as a later install does."""

    format_name = "environment"
    markers = (
        *(b"Image: ", b"Environment: ", b"-- Python ", b"identification is", b"Model name:", b"Successfully "),
        *(b"env:", b"VERSION=", b"_COMMIT", b"already satisfied", b" Version", b"Installed ", b"torch=="),
        *(b"editable for", b"setup.py develop", b"HEAD is now at", b"log -1 --format", b"rustc 1.", b"go version go"),
        *(b" Java ", b' version "', b"to Gradle ", b"gradle.org/", b"Swift version", b"MSBuild v", b"Engine version"),
    )

    def __init__(self, reading: Reading, scene: Scene) -> None:
        super().__init__(reading, scene)
        self._found = reading.results.environment
        self._read_next: Callable[[str], bool] | None = None  # returns whether its block goes on
        self._names_a_dependency = lru_cache(1_024)(names_a_dependency)  # each step repeats the `env:` block
        self._own_commits: list[str] = []
        self._own_packages: set[str] = set()

    def read(self, line: str) -> bool:
        if not (self._read_next and self._read_next(line)):
            self._read_next = self._read_alone(line)
        return self._read_next is not None

    def finish(self) -> None:
        """The project's own version changes with its code, and is no part of the environment."""
        for key, value in list(self._found.items()):
            if key in self._own_packages or any(commit in value for commit in self._own_commits):
                del self._found[key]

    def _read_alone(self, line: str) -> Callable[[str], bool] | None:
        """Returns the reader of the block that this line opens, if any."""
        if line == "env:":
            self._read_env_block()
            return None
        if package := _SATISFIED.match(line):  # by far the commonest
            if installed := _LAST_BRACKET.match(line, line.rfind("(")):
                self._keep_package(package[1], installed[1])
            return None
        if fact := _FACTS.match(line):
            self._keep(fact.lastgroup or "", fact[fact.lastindex or 0])
            return self._read_image_version if fact.lastgroup == "runner_image" else None
        if assignment := _ASSIGNMENT.match(line):
            self._keep_variable(assignment[1], assignment[3])
        elif line.startswith("HEAD is now at "):
            self._read_commit(line)
        elif line.startswith("[command]") and " log -1 --format" in line:
            return self._read_commit
        else:
            return self._read_installer(line)
        return None

    def _read_installer(self, line: str) -> Callable[[str], bool] | None:
        if line.startswith("Successfully installed "):
            for name, _, version in (word.rpartition("-") for word in line.split()[2:]):
                self._keep_package(name, version)
        elif own := _OWN_PACKAGE.match(line):
            self._own_packages.add(_package_key(own[1]))
        elif _LIST_HEADER.match(line):
            return self._read_listed
        elif _UV_INSTALLED.match(line) or self._read_pinned(line):
            return self._read_pinned
        return None

    def _read_env_block(self) -> None:
        for key, value in _IN_ENV_BLOCK.findall(self.scene.rest_of_group()):
            self._keep_variable(key, value.strip("\"' "))

    def _read_image_version(self, line: str) -> bool:
        if line.startswith("Version: "):
            self._keep("runner_image_version", line.removeprefix("Version: "))
        return False

    def _read_commit(self, line: str) -> bool:
        # Later checkouts are of dependencies. A test merge's line also names the commits that it joins.
        self._own_commits = self._own_commits or _SHA.findall(line, 0, 200)
        return False

    def _read_listed(self, line: str) -> bool:
        if (row := _LISTED.match(line)) and row[3] and "/" in row[3]:  # installed from a folder
            self._own_packages.add(_package_key(row[1]))
        elif row:
            self._keep_package(row[1], row[2])
        return bool(row) or line.startswith("---")

    def _read_pinned(self, line: str) -> bool:
        if row := _PINNED.match(line):
            self._keep_package(row[1], row[2])
        return bool(row) or line.startswith((" - ", " + ", " ~ "))

    def _keep_variable(self, key: str, value: str) -> None:
        if self._names_a_dependency(key, value):
            self._keep(key, value)

    def _keep_package(self, name: str, version: str) -> None:
        if name and version[:1].isdigit():
            self._keep("triton" if _TRITON.fullmatch(key := _package_key(name)) else key, version)

    def _keep(self, key: str, value: str) -> None:
        has_room = key in self._found or len(self._found) <= limits.MAX_ENVIRONMENT_KEYS
        if has_room and self._found.get(key) != value and is_safe_to_keep(key, value):
            self._found[key] = value


def _package_key(name: str) -> str:
    return _SEPARATORS.sub("-", name).lower()
