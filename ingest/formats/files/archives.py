"""Walks zip, tar and gzip files, nested or not. Nothing is extracted, so a member's path is only ever a label."""

import gzip
import io
import shutil
import struct
import tarfile
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from functools import partial
from typing import IO, Self, cast

from ingest import limits
from ingest.errors import InputError, LimitError
from ingest.formats.files.cut_zip import salvage
from ingest.formats.files.packing import SNIFF_BYTES, Allowance, ArchiveLimitError, Place, is_litter, packing_of
from ingest.formats.files.source import CHUNK_BYTES, DamageError, Readable

_SPOOL_BYTES = 16 * limits.MIB
_ZIP_ENTRY_BYTES = 400  # a generous mean, for refusing a huge table of contents unread
_DAMAGE = (EOFError, gzip.BadGzipFile, tarfile.TarError, zipfile.BadZipFile, zlib.error)


class _Unpacked:
    """Unpacked content, which is charged to an allowance as it is read, unless its container already was."""

    def __init__(self, read: Callable[[int], bytes], allowance: Allowance | None) -> None:
        self._read, self._allowance = read, allowance

    def read(self, size: int, /) -> bytes:
        try:
            data = self._read(size)
        except _DAMAGE as error:
            raise DamageError(error) from None
        if self._allowance:
            self._allowance.spend(len(data))
        return data


class _Peeked:
    """A stream whose first bytes can be looked at and then read again."""

    def __init__(self, stream: Readable) -> None:
        self._stream, self.start = stream, b""
        self._error: Exception | None = None
        try:
            while len(self.start) < SNIFF_BYTES and (more := stream.read(SNIFF_BYTES - len(self.start))):
                self.start += more
        except DamageError as error:
            self._error = error
        self._unread = self.start

    def read(self, size: int, /) -> bytes:
        if self._unread:
            data, self._unread = self._unread[:size], self._unread[size:]
            return data
        if self._error:
            raise self._error
        return self._stream.read(size)


class _BoundedTarInfo(tarfile.TarInfo):
    @classmethod
    def frombuf(cls, buf: bytes | bytearray, encoding: str, errors: str) -> Self:
        """tarfile would read a long name or an extended header whole, whatever its size."""
        if 0 < len(buf) < tarfile.BLOCKSIZE:  # tarfile would take this for the end
            raise tarfile.ReadError("it ends inside a header")
        info = super().frombuf(buf, encoding, errors)
        if info.size < 0 or (not info.isfile() and info.size > limits.MAX_LINE_BYTES):
            raise tarfile.ReadError("a header has an impossible size")
        return info


class Unpacker:
    """Calls `on_file` for each plain file in one input, and `on_fault` for each part that it cannot open."""

    def __init__(self, on_file: Callable[[Readable, Place], None], on_fault: Callable[[str, str], None]) -> None:
        self._on_file, self._on_fault = on_file, on_fault

    def walk(self, stream: IO[bytes], size_bytes: int, place: Place) -> None:
        # A gzip file declares no size. Judging it by the part read so far refuses it sooner.
        stream.seek(0)
        is_gzip = packing_of(stream.read(SNIFF_BYTES)) == "gzip"
        stream.seek(0)
        rehearse = partial(Unpacker(_drain, lambda *_: None).walk, stream, size_bytes, place)
        self._allowance = Allowance(
            stream, None if is_gzip else size_bytes, None if self._on_file is _drain else rehearse
        )
        self._visit(stream, place)

    def _visit(self, stream: Readable, place: Place) -> None:
        try:
            self._open(stream, place)
        except ArchiveLimitError:
            raise
        except InputError as error:
            self._on_fault(place.name, str(error))
        except (DamageError, *_DAMAGE) as error:
            self._on_fault(place.name, f"is a damaged or cut archive ({error})")

    def _open(self, stream: Readable, place: Place) -> None:
        peeked = _Peeked(stream)
        packing = packing_of(peeked.start)
        if packing and place.depth >= limits.MAX_ARCHIVE_DEPTH:
            raise LimitError(f"is nested deeper than the limit of {limits.MAX_ARCHIVE_DEPTH} archives")
        if packing is None:
            self._on_file(peeked, place)
        elif packing == "gzip":
            self._gzip(peeked, place)
        elif packing == "tar":
            self._tar(peeked, place)
        elif packing != "zip":
            raise InputError(f"skipped: {packing} is not read; pack it with zip, tar or gzip")
        elif place.depth == 0:
            self._zip(cast(IO[bytes], stream), place)
        else:
            with tempfile.SpooledTemporaryFile(_SPOOL_BYTES) as copy:  # a zip is read from its end
                shutil.copyfileobj(cast(IO[bytes], peeked), copy)
                self._zip(copy, place)

    def _gzip(self, stream: Readable, place: Place) -> None:
        content = _Peeked(_Unpacked(gzip.GzipFile(fileobj=cast(IO[bytes], stream)).read1, self._allowance))
        depth = place.depth + (packing_of(content.start) != "tar")  # .tar.gz is one level
        self._visit(content, Place(place.name, place.path.removesuffix(".gz"), depth))

    def _tar(self, stream: Readable, place: Place) -> None:
        for member, content in _tar_members(stream):
            self._allowance.spend(files=1)
            if member.size > limits.MAX_UNPACKED_BYTES:
                self._allowance.check(member.size)
            if content and not is_litter(member.name):
                self._visit(_Unpacked(content.read, None), place.member(member.name))

    def _zip(self, stream: IO[bytes], place: Place) -> None:
        self._allowance.check(more_files=_declared_entries(stream))
        try:
            archive = zipfile.ZipFile(stream)
        except (zipfile.BadZipFile, NotImplementedError, ValueError, OverflowError, struct.error):
            self._on_fault(place.name, "is a damaged or cut zip: its table of contents cannot be read")
            self._salvage(stream, place)
            return
        members = [member for member in archive.infolist() if not member.filename.endswith("/")]
        if "[Content_Types].xml" in archive.NameToInfo:
            raise InputError("skipped: an Office document is not read; save a table as CSV")
        self._allowance.check(sum(member.file_size for member in members))
        self._allowance.spend(files=len(members))
        if not members:
            raise InputError("skipped: the archive is empty")
        for member in sorted(members, key=lambda member: member.filename):
            if not is_litter(member.filename):
                self._zip_member(archive, member, place.member(member.filename))

    def _salvage(self, stream: IO[bytes], place: Place) -> None:
        for path, read in salvage(stream):
            self._allowance.spend(files=1)
            content = _Unpacked(read, self._allowance)
            if not path.endswith("/") and not is_litter(path):
                self._visit(content, place.member(path))
            try:
                _drain(content, place)
            except DamageError:
                return

    def _zip_member(self, archive: zipfile.ZipFile, member: zipfile.ZipInfo, place: Place) -> None:
        # zipfile unpacks bzip2 and LZMA with no bound on memory.
        if member.flag_bits & 1 or member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            self._on_fault(place.name, "skipped: it is encrypted, or packed with a method other than deflate")
            return
        try:
            content = archive.open(member)
        except (zipfile.BadZipFile, NotImplementedError, ValueError, OverflowError, OSError) as error:
            self._on_fault(place.name, f"is damaged ({error})")
            return
        with content:
            self._visit(_Unpacked(content.read, self._allowance), place)


def _drain(stream: Readable, _: Place) -> None:
    while stream.read(CHUNK_BYTES):
        pass


def _tar_members(stream: Readable) -> Iterator[tuple[tarfile.TarInfo, Readable | None]]:
    try:
        with tarfile.open(fileobj=cast(IO[bytes], stream), mode="r|", tarinfo=_BoundedTarInfo) as archive:
            for member in archive:
                yield member, archive.extractfile(member) if member.isfile() and not member.issparse() else None
    except (ValueError, IndexError, OverflowError, RecursionError) as error:
        raise tarfile.ReadError(error) from None


def _declared_entries(stream: IO[bytes]) -> int:
    """From the zip's last records, before zipfile builds an object for each entry."""
    stream.seek(max(0, stream.seek(0, io.SEEK_END) - 66_000))
    tail = stream.read()
    end = tail.rfind(b"PK\x05\x06")
    if end < 0 or end + 22 > len(tail):
        return 0
    count, table_bytes = struct.unpack_from("<HI", tail, end + 10)
    if end >= 76 and tail[end - 76 : end - 72] == b"PK\x06\x06":
        count, table_bytes = struct.unpack_from("<QQ", tail, end - 44)
    return int(max(count, table_bytes // _ZIP_ENTRY_BYTES))
