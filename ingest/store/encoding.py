"""The bytes of blocks and name pages. Stored data is a promise: a new layout gets a new version, and old ones stay.

Both are a version byte followed by one zstd frame with a checksum.

A block, version 1, holds a row count (u32), a width in bytes for each of `_BLOCK_COLUMNS` (u8; 0 when absent), those
columns, and the details as JSON keyed by row. A column is little-endian unsigned integers, stored a byte plane at a
time, which compresses far better. Labels are sorted and stored as differences. Times are milliseconds. Numbers are
stored plus one, so that 0 means "not measured".

A name page, version 1, is JSON: `kinds` and `names` for each label, and `params` and `aliases` keyed by label.
"""

import struct
from typing import Any

import numpy as np
import numpy.typing as npt
import orjson
import zstandard

from ingest.errors import ServiceError
from ingest.schema.catalogue import Catalogue
from ingest.schema.columns import Columns
from ingest.schema.results import TIME_FIELDS
from ingest.schema.validation import clean_json

VERSION = 1
# Labels to a block or page. Reading one item's trend decodes one block a job, however many tests there are.
SPAN = 16_384

_BLOCK_COLUMNS = (
    "label",
    "outcome",
    "seconds",
    "compile_seconds",
    "start",
    "cache_hits",
    "cache_misses",
    "graph_breaks",
    "recompiles",
)
_HEADER = struct.Struct(f"<I{len(_BLOCK_COLUMNS)}B")


def encode_block(columns: Columns) -> bytes:
    """The rows must be sorted by label."""
    integers = {"label": np.diff(columns.labels, prepend=0), "outcome": columns.outcomes}
    for name, values in columns.numbers.items():
        integers[name] = np.nan_to_num(np.rint(values * _scale(name)) + 1)
    planes = [_to_planes(integers[name]) if name in integers else b"" for name in _BLOCK_COLUMNS]
    header = _HEADER.pack(len(columns), *(len(data) // len(columns) for data in planes))
    details = _to_json({str(row): value for row, value in columns.details.items()}) if columns.details else b""
    return _pack(b"".join([header, *planes, details]))


def decode_block(data: bytes) -> Columns:
    raw = _unpack(data)
    rows, *widths = _HEADER.unpack_from(raw)
    offset, integers = _HEADER.size, {}
    for name, width in zip(_BLOCK_COLUMNS, widths, strict=True):
        if width:
            integers[name] = _from_planes(np.frombuffer(raw, np.uint8, rows * width, offset).reshape(width, rows))
            offset += rows * width
    absent = np.zeros(rows, np.int64)
    labels, outcomes = np.cumsum(integers.pop("label", absent)), integers.pop("outcome", absent).astype(np.uint8)
    numbers = {name: np.where(values > 0, (values - 1) / _scale(name), np.nan) for name, values in integers.items()}
    details = orjson.loads(raw[offset:]) if offset < len(raw) else {}
    return Columns(labels, outcomes, numbers, {int(row): value for row, value in details.items()})


def encode_page(catalogue: Catalogue, number: int) -> bytes:
    labels = range(number * SPAN, (number + 1) * SPAN)
    page = {
        "kinds": list(catalogue.kinds[labels.start : labels.stop]),
        "names": catalogue.names[labels.start : labels.stop],
        "params": {str(label): dict(params) for label, params in catalogue.params.items() if label in labels},
        "aliases": {str(label): item for label, item in catalogue.aliases.items() if label in labels},
    }
    return _pack(_to_json(page))


def extend_from_page(catalogue: Catalogue, number: int, data: bytes) -> None:
    """Appends the page's labels that the catalogue lacks. It must already have every earlier page."""
    page, known = orjson.loads(_unpack(data)), len(catalogue) - number * SPAN
    catalogue.params |= {int(label): tuple(sorted(params.items())) for label, params in page["params"].items()}
    catalogue.aliases |= {int(label): item for label, item in page["aliases"].items()}
    catalogue.kinds.extend(page["kinds"][known:])
    catalogue.names.extend(page["names"][known:])


def _scale(name: str) -> int:
    return 1000 if name in TIME_FIELDS else 1


def _to_planes(values: npt.NDArray[Any]) -> bytes:
    integers = values.astype("<u8")
    width = (int(integers.max()).bit_length() + 7) // 8
    return integers.view(np.uint8).reshape(-1, 8)[:, :width].T.tobytes()


def _from_planes(planes: npt.NDArray[np.uint8]) -> npt.NDArray[np.int64]:
    values: npt.NDArray[np.int64] = planes[-1].astype(np.int64)
    for plane in planes[-2::-1]:
        values <<= 8
        values |= plane
    return values


def _to_json(value: object) -> bytes:
    try:
        return orjson.dumps(value)
    except orjson.JSONEncodeError:
        return orjson.dumps(clean_json(value))


def _pack(raw: bytes) -> bytes:
    return bytes([VERSION]) + zstandard.ZstdCompressor(level=3, write_checksum=True).compress(raw)


def _unpack(data: bytes) -> bytes:
    if data[0] > VERSION:
        raise ServiceError(f"this data is in storage format {data[0]}, from a later compilewatch. Upgrade to read it.")
    return zstandard.decompress(data[1:])
