"""When two names mean the same item, whichever tool wrote them."""

import posixpath
import re

_UNITTEST = re.compile(r"(\w+) \(([\w.]+)\)")
_CMAKE_OBJECT = re.compile(
    r"(.*/)?CMakeFiles/[^/]+\.dir/(?:(?:Debug|Release|RelWithDebInfo|MinSizeRel)/)?(.+?)(?:\.o|\.obj)?"
)
_COMPILED_SUFFIX = re.compile(r"\.(?:(?:c|cc|cpp|cxx|cu|m|mm)(?:\.o|\.obj)?|o|obj)$")
_BUILD_SCRIPT = re.compile(r' \(?(?:build[ -]script|custom-build)\)?(?: "build-script-build")?(?=(?: \(run\))?$)')


def with_one_build_script(unit: str) -> str:
    """cargo has spelt that target in several ways."""
    return _BUILD_SCRIPT.sub(" build-script", unit) if " " in unit else unit


def normalise(kind: str, name: str) -> str:
    """`tests/test_a.py::TestA::test_b[x]` in a log and `tests.test_a.TestA::test_b[x]` in JUnit give one key."""
    if kind == "unit":
        return with_one_build_script(name.replace("\\", "/"))
    if kind != "test":
        return name
    if name.endswith(")") and (match := _UNITTEST.fullmatch(name)):
        method, owner = match.groups()
        name = owner if owner.endswith(f".{method}") else f"{owner}.{method}"
    path, bracket, parameters = name.partition("[")
    path = path.replace(".py::", ".").replace("::", ".").replace("/", ".").replace("\\", ".")
    return path.removeprefix("__main__.") + bracket + parameters


def source_of(name: str) -> str:
    """`lib/src/io.cpp` for `lib/CMakeFiles/geo.dir/src/io.cpp.o`: a name as people are shown it."""
    found = "CMakeFiles" in name and _CMAKE_OBJECT.fullmatch(name.replace("\\", "/"))
    if not found:
        return name
    folders = [".." if folder == "__" else folder for folder in found[2].split("/")]
    return posixpath.normpath((found[1] or "") + "/".join(folders))


def location(kind: str, name: str) -> str:
    """The file, class or folder that holds an item; empty when its name does not say."""
    if kind == "unit":
        return source_of(name).replace("\\", "/").rpartition("/")[0]
    if kind != "test":
        return ""
    if name.endswith(")") and (match := _UNITTEST.fullmatch(name)):
        return match[2].removesuffix(f".{match[1]}")
    path = name.partition("[")[0]
    return path.partition("::")[0] if "::" in path else path.rpartition(".")[0]


def alias(kind: str, name: str) -> str:
    """A looser key than `normalise`, with parts joined by slashes, for matching two files of one job.

    A build log names an object file and a time trace its source: `CMakeFiles/core.dir/src/a.cpp.o` and `src/a.cpp`
    give `CMakeFiles/core.dir/src/a` and `src/a`.
    """
    if kind == "unit":
        return _COMPILED_SUFFIX.sub("", name.replace("\\", "/")).lstrip("./")
    if kind != "test":
        return name
    path, bracket, parameters = normalise(kind, name).partition("[")
    return path.lstrip(".").replace(".", "/") + bracket + parameters


def shared_length(first: str, second: str) -> int:
    """How many characters two names have in common at their start."""
    pairs = enumerate(zip(first, second, strict=False))
    return next((at for at, (one, other) in pairs if one != other), min(len(first), len(second)))
