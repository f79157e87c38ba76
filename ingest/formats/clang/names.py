"""Names for headers and templates that are the same in every build, on any machine."""

import posixpath
import re
from functools import lru_cache

from ingest.schema.validation import clean_text

_NAME_CHARS = 200
_REMEMBERED = 2**15
_SYSTEM_FOLDER = re.compile(
    r""".*(?: /include/(?:[\w.-]+/)?c\+\+/[\w.]+/(?:[\w.]+-[\w.]+-[\w.-]+/)?
            | /usr/(?:local/)?include/(?:\w+-linux-\w+/)?
            | /opt/homebrew/include/
            | /lib(?:64)?/(?:clang|gcc/[^/]+)/[\d.]+/include/
            | /MSVC/[\d.]+/include/
            | /Windows\ Kits/\d+/include/[\d.]+/\w+/
    )""",
    re.VERBOSE | re.IGNORECASE,
)
# GitHub's runners check out to `work/NAME/NAME`, and its containers and Windows machines likewise.
_WORKSPACE = re.compile(r"^(?:.*?/(?:_?work|__w)|\w:/a)/([^/]+)/\1/")
_UPWARDS = re.compile(r"^(?:\.\./)+")
_OBJECT = re.compile(r"(.*?)/?CMakeFiles/[^/]+\.dir/(.+)")
_PLACE = re.compile(r" at [^()]*")


@lru_cache(_REMEMBERED)
def header_name(path: str) -> str:
    """`<regex>` for a system's header, else its path: from the checkout, where the path tells where that is."""
    path = _tidy(path)
    if system := _SYSTEM_FOLDER.match(f"/{path}"):
        return f"<{path[system.end() - 1 :][-_NAME_CHARS:]}>"
    return _UPWARDS.sub("", _WORKSPACE.sub("", path))[-_NAME_CHARS:]


def checkout_of(trace_path: str, source_path: str) -> str | None:
    """CMake's build folder mirrors the sources: `build/lib/CMakeFiles/x.dir/a.cpp` is of `CHECKOUT/lib/a.cpp`."""
    in_build, source = _OBJECT.fullmatch(trace_path), _tidy(source_path)
    if not in_build or not source.endswith(f"/{in_build[2]}"):
        return None
    folders, mirrored = source.removesuffix(f"/{in_build[2]}").split("/"), in_build[1].split("/")
    while len(folders) > 1 and folders[-1:] == mirrored[-1:]:
        del folders[-1], mirrored[-1]
    return "/".join(folders) + "/"


@lru_cache(_REMEMBERED)
def template_name(start: str) -> str:
    """`start` is an instantiation's name up to its first `<`, so a class's members count with the class."""
    name = _one_line(_PLACE.sub("", start))[:_NAME_CHARS].strip() or "(unnamed)"
    return f"{name}< or <<" if name.endswith("::operator") or name == "operator" else name


def _tidy(path: str) -> str:
    return posixpath.normpath(_one_line(path).replace("\\", "/"))


def _one_line(text: str) -> str:
    return clean_text(text).replace("\n", " ")
