"""The members of a zip that lacks its table of contents, which is at its end and so the first thing a cut loses."""

import io
import struct
import zlib
from collections.abc import Callable, Iterator
from typing import IO

_HEADER = struct.Struct("<4s2xHH8xI4xHH")  # signature, flags, method, packed size, lengths of name and extra
_SIGNATURE = b"PK\x03\x04"
_ENCRYPTED, _SIZES_FOLLOW = 1, 8
_STORED, _DEFLATED = 0, 8
_DESCRIPTOR_BYTES = 24
_READ_BYTES = 16 * 1024


def salvage(stream: IO[bytes]) -> Iterator[tuple[str, Callable[[int], bytes]]]:
    """Each member's path, and a function that reads it. Read one to its end before taking the next."""
    stream.seek(0)
    while len(header := stream.read(_HEADER.size)) == _HEADER.size and header.startswith(_SIGNATURE):
        _, flags, method, packed_bytes, name_bytes, extra_bytes = _HEADER.unpack(header)
        path = stream.read(name_bytes).decode(errors="replace")
        stream.seek(extra_bytes, io.SEEK_CUR)
        if flags & _ENCRYPTED or not (method == _DEFLATED or (method == _STORED and not flags & _SIZES_FOLLOW)):
            return
        yield path, _Deflated(stream).read if method == _DEFLATED else _Stored(stream, packed_bytes).read
        if flags & _SIZES_FOLLOW:
            after = stream.read(_DESCRIPTOR_BYTES + len(_SIGNATURE))
            stream.seek(max(after.find(_SIGNATURE), 0) - len(after), io.SEEK_CUR)


class _Stored:
    def __init__(self, stream: IO[bytes], size_bytes: int) -> None:
        self._stream, self._left = stream, size_bytes

    def read(self, size: int) -> bytes:
        data = self._stream.read(min(size, self._left))
        if self._left and not data:
            raise EOFError("the archive ends inside it")
        self._left -= len(data)
        return data


class _Deflated:
    """Deflate marks its own end, so no size is needed."""

    def __init__(self, stream: IO[bytes]) -> None:
        self._stream, self._inflater = stream, zlib.decompressobj(-zlib.MAX_WBITS)

    def read(self, size: int) -> bytes:
        data = b""
        while not data and not self._inflater.eof:
            packed = self._inflater.unconsumed_tail or self._stream.read(_READ_BYTES)
            data = self._inflater.decompress(packed, size)
            if self._inflater.eof:
                self._stream.seek(-len(self._inflater.unused_data), io.SEEK_CUR)
            elif not packed and not data:
                raise EOFError("the archive ends inside it")
        return data
