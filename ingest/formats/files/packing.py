"""How a file is packed, where it lies and how far it may unpack. `archives` and its libraries load only when needed."""

from collections.abc import Callable
from typing import IO, NamedTuple

from ingest import limits
from ingest.errors import LimitError
from ingest.formats.files.source import mebibytes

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


class Allowance:
    """`rehearse` unpacks the whole archive without reading its files, and raises if it is past a limit.

    Readers can take minutes over what unpacks in a second, so it is called once the archive looks like a bomb.
    """

    def __init__(self, stream: IO[bytes], size_bytes: int | None, rehearse: Callable[[], None] | None) -> None:
        """With no `size_bytes`, the archive is judged by the part of it that has been read."""
        self._stream, self._size_bytes, self._rehearse = stream, size_bytes, rehearse
        self._spent_bytes = self._files = 0

    def check(self, more_bytes: int = 0, more_files: int = 0) -> None:
        size_bytes = self._spent_bytes + more_bytes
        if size_bytes > limits.MAX_UNPACKED_BYTES:
            raise ArchiveLimitError(f"unpacks to more than the limit of {mebibytes(limits.MAX_UNPACKED_BYTES)}")
        if size_bytes > max(limits.UNPACKED_ALLOWANCE_BYTES, self._bytes_by_ratio()):
            raise ArchiveLimitError(f"unpacks to more than the limit of {limits.MAX_PACKING_RATIO} times its size")
        if self._files + more_files > limits.MAX_FILES_PER_ARCHIVE:
            raise ArchiveLimitError(f"holds more files than the limit of {limits.MAX_FILES_PER_ARCHIVE:,}")

    def spend(self, size_bytes: int = 0, files: int = 0) -> None:
        self._spent_bytes += size_bytes
        self._files += files
        self.check()
        if self._rehearse and self._spent_bytes > self._bytes_by_ratio():
            rehearse, self._rehearse, position = self._rehearse, None, self._stream.tell()
            rehearse()
            self._stream.seek(position)

    def _bytes_by_ratio(self) -> int:
        return limits.MAX_PACKING_RATIO * (self._size_bytes or self._stream.tell())
