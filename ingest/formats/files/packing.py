"""How a file is packed and where it lies. `archives`, with the libraries that it needs, loads only for an archive."""

from typing import NamedTuple

from ingest import limits
from ingest.errors import LimitError

SNIFF_BYTES = 512
_UNREAD_PACKINGS = {b"\xfd7zXZ\0": "xz", b"\x28\xb5\x2f\xfd": "zstd", b"7z\xbc\xaf": "7z", b"BZh91AY": "bzip2"}


class ArchiveLimitError(LimitError):
    """Costs the whole outermost archive, where other errors cost one member."""


class Place(NamedTuple):
    name: str  # for messages: `reports.zip/unit/junit.xml`
    path: str  # inside the innermost archive: `unit/junit.xml`
    depth: int = 0

    def member(self, path: str) -> "Place":
        path = path.replace("\\", "/").removeprefix("./")[-limits.MAX_NAME_CHARS :]
        return Place(f"{self.name}/{path[-limits.MAX_TITLE_CHARS :]}", path, self.depth + 1)


def packing_of(start: bytes) -> str | None:
    if start.startswith((b"PK\x03\x04", b"PK\x05\x06")):
        return "zip"
    if start.startswith(b"\x1f\x8b"):
        return "gzip"
    if start[257:263] in (b"ustar\0", b"ustar "):
        return "tar"
    return next((name for magic, name in _UNREAD_PACKINGS.items() if start.startswith(magic)), None)


def is_litter(path: str) -> bool:
    """What macOS adds to archives and folders."""
    return "__MACOSX/" in path or path.rpartition("/")[2].startswith(("._", ".DS_Store"))
