"""Reads a compiler's command line: what it compiles, into what, and with which flags."""

from __future__ import annotations

import os
import re
import shlex
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field

CACHE = "ccache"
SERVERS = ("sccache", "distcc", "icecc", "buildcache")  # what these compile is out of sight
HIDDEN = "…"  # in place of a macro's value
COMPILER = re.compile(r"(?:.+-)?(gcc|g\+\+|cc|c\+\+|clang|clang\+\+|nvcc|rustc)(?:-[\d.]+)?(?:-posix|-win32)?")

_DEFINES = ("-D", "--define-macro")
_SOURCE = re.compile(r".+\.(?:c|cc|cp|cpp|cxx|c\+\+|C|CPP|cu|hip|m|mm|S|s|sx|ii?|cppm|ixx|h|hh|hpp|hxx|rs)")
_TAKES_A_VALUE = re.compile(
    r"-(?:[oxDUILlTuzB]|M[FTQJ]|X[a-z_]+|i(?:nclude|nclude-pch|macros|system|quote|dirafter|sysroot)|target|arch|mllvm"
    r"|std|gencode|code|ccbin|rdc|-(?:param|sysroot|std|generate-code|compiler-options|options-file|define-macro))"
)
_RUST_TAKES_A_VALUE = re.compile(
    r"-[oCZLlAWDF]|--(?:crate-name|crate-type|edition|cfg|check-cfg|out-dir|extern|target)"
)
_JOINED = re.compile(r"(-(?:[oDUI]|M[FTQ]|isystem|iquote|idirafter))=?(.+)", re.DOTALL)
_RUST_JOINED = re.compile(r"(-[CZ]|--[a-z-]+(?==))=?(.+)", re.DOTALL)
_NO_COMPILE = re.compile(r"-(?:E|M|MM|###|cc1.*|V|vV|-version|-help|-?print.*|dump(?:version|machine)|-?dryrun|)")
# Trial compiles of CMake, autoconf, meson and cargo's build scripts.
_TRIAL = re.compile(
    r"CMakeFiles/(?:CMakeScratch|CMakeTmp|_CMakeLTOTest|[\d.]+(?:-[\w.-]+)?/Compiler)|/meson-private"
    r"|\b(?:conftest|flag_check)\.\w+'|'/dev/null'|\b(?:conftest|null)$"
)
_MATTERS = re.compile(
    r"-(?:O\w*|g(?!cc-)[\w=,-]*|G|[fm][\w+-]+(?:=[\w+,.:-]+)?|-?std(?:lib)?=[\w+]+|-?target=[\w.-]+|pg|-?coverage"
    r"|shared|static|-?(?:arch|code|gencode|generate-code|rdc)=[\w=,\[\]\"]+|lineinfo|-?use_fast_math|D\w+"
    r"|C(?:opt-level|debuginfo|lto|codegen-units|target-cpu|target-feature|panic|debug-assertions)(?:=[\w+,-]+)?"
    r"|-edition=\d+|-cfg=feature=\"[\w-]+\")"
)
_NO_MATTER = re.compile(r"-f(?:no-)?(?:diagnostics|color|ansi|message|random-seed|proc-stat|.*(?:map|file|path|dir)\b)")
_LAST_WINS = re.compile(r"-O|--?std=|-m(?:arch|tune|cpu)=|-g(?=\d?$)")
_MACRO_VALUE = re.compile(r"((?:^|[\s,=\"'])(?:-D|--define-macro[= ])[\s,]*\w+(?:\(.*?\))?=).*", re.DOTALL)
_FLAGS_CHARS = 2_000


@dataclass
class Invocation:
    compiler: str  # as the command named it
    folder: str
    environment: Mapping[str, str]  # to ask the same compiler again. It is never written down
    options: list[tuple[str, ...]] = field(default_factory=list)  # each a flag, perhaps with its value
    sources: list[str] = field(default_factory=list)

    def values(self, *flags: str) -> list[str]:
        return [option[-1] for option in self.options if option[0] in flags]

    def path(self, given: str) -> str:
        return os.path.normpath(os.path.join(self.folder, given))

    @property
    def family(self) -> str:
        found = COMPILER.fullmatch(os.path.basename(self.compiler))
        return found[1] if found else "cc"

    @property
    def links(self) -> bool:
        stops_early = self.values("-c", "-S", "-fsyntax-only", "--precompile", "--compile", "-dc", "-ptx", "-cubin")
        is_header = any(source.endswith((".h", ".hh", ".hpp", ".hxx")) for source in self.sources)
        return not (stops_early or is_header or self.family == "rustc")

    @property
    def has_several_steps(self) -> bool:
        return self.family != "nvcc" and len(self.sources) + self.links > 1

    @property
    def output(self) -> str:
        default = "a.out" if self.links else os.path.splitext(os.path.basename(self.sources[0]))[0] + ".o"
        return self.path((self.values("-o") or [default])[-1])

    @property
    def depfile(self) -> str | None:
        """Where the compiler lists every file that it read. With -MMD the system's headers are missing."""
        if self.has_several_steps or self.values("-MMD"):
            return None
        if self.values("-MD"):
            return self.path((self.values("-MF") or [os.path.splitext(self.output)[0] + ".d"])[-1])
        return next((self.path(flag[8:]) for flag, *_ in self.options if flag.startswith("-Wp,-MD,")), None)

    @property
    def flags(self) -> str:
        """Those that change the work, with macros last. A macro's value may be a secret."""
        flags = {}
        for flag in map(_as_one_word, self.options):
            if _MATTERS.fullmatch(flag) and not _NO_MATTER.match(flag):
                kind = _LAST_WINS.match(flag)
                flags[kind[0] if kind else flag.replace("no-", "", 1)] = flag
        text = " ".join(sorted(flags.values(), key=lambda flag: (flag.startswith("-D"), flag)))
        return text if len(text) <= _FLAGS_CHARS else text[:_FLAGS_CHARS].rpartition(" ")[0]

    def without_outputs(self) -> list[str]:
        """The options, less all that make the compiler write a file."""
        writes = ("-o", "-M", "-Wp,-M", "-save-temps", "--save-temps", "-ftime-trace", "-fproc-stat", "-fdeps-")
        kept = (option for option in self.options if not option[0].startswith(writes) and option[0] != "-c")
        return [word for option in kept for word in (["-D" + option[-1]] if option[0] in _DEFINES else option)]

    def without_secrets(self) -> list[str]:
        return [self.compiler, *(_MACRO_VALUE.sub(rf"\1{HIDDEN}", word) for word in self.without_outputs())]


def invocation_of(
    words: list[str], folder: str, environment: Mapping[str, str], program: str = ""
) -> Invocation | None:
    """None for a command that builds nothing. `program` is the file that runs, where that is known."""
    while words and (os.path.basename(words[0]) in (CACHE, *SERVERS) or re.match(r"\w+=", words[0])):
        words = words[1:]
    if not words:
        return None
    compiler = words[0] if COMPILER.fullmatch(os.path.basename(words[0])) else program
    if not COMPILER.fullmatch(os.path.basename(compiler)):
        return None
    found = Invocation(compiler, folder, environment)
    is_rust, has_inputs = found.family == "rustc", False
    takes_a_value, joined = (_RUST_TAKES_A_VALUE, _RUST_JOINED) if is_rust else (_TAKES_A_VALUE, _JOINED)
    rest = _expanded(words[1:], folder)
    for word in rest:
        if _NO_COMPILE.fullmatch(word):
            return None
        if not word.startswith("-"):
            has_inputs = True
            if _SOURCE.fullmatch(word) or (found.values("-x") and not word.endswith((".o", ".a", ".so"))):
                found.sources.append(word)
        elif takes_a_value.fullmatch(word):
            found.options.append((word, next(rest, "")))
        elif word != "--ccache-skip":
            found.options.append(parts.groups() if (parts := joined.fullmatch(word)) else (word,))
    if not (found.sources or (has_inputs and found.links)) or (is_rust and "NUM_JOBS" in environment):
        return None
    return None if _TRIAL.search(f"{folder} {found.sources} {os.path.basename(found.output)}") else found


def _expanded(words: list[str], folder: str, depth: int = 0) -> Iterator[str]:
    for word in words:
        inner = None
        if word.startswith("@") and depth < 4:
            with suppress(OSError, ValueError), open(os.path.join(folder, word[1:]), "rb") as file:
                inner = shlex.split(os.fsdecode(file.read()))
        yield from [word] if inner is None else _expanded(inner, folder, depth + 1)


def _as_one_word(option: tuple[str, ...]) -> str:
    if option[0] in _DEFINES:
        return "-D" + option[-1].partition("=")[0]
    return "".join(option) if option[0] == "-C" else "=".join(option)
