"""How much one archive, with all that nest in it, may unpack to."""

from collections.abc import Callable
from typing import IO

from ingest import limits
from ingest.formats.files.packing import ArchiveLimitError
from ingest.formats.files.source import mebibytes


class Budget:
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
