"""The bytes of blocks and name pages. A new layout gets a new version, and a migration rewrites the old one.

Both are a version byte followed by one zstd frame with a checksum.

A block holds a header, the columns that it lists, and the details as JSON keyed by row. A column is little-endian
unsigned integers, stored a byte plane at a time, which compresses far better. Labels are sorted and stored as
differences. Times are milliseconds. Numbers are stored plus one, so that 0 means "not measured". A column of
text holds positions in a list that the JSON has under the column's name, where 0 means none.

The header is a row count (u32), a length (u16), and that much JSON: each column's name and width in bytes. So a new
metric needs no new version.

A name page has always been JSON: `kinds` and `names` for each label, and `params` and `aliases` keyed by label.
"""

import struct
from collections.abc import Container
from typing import Any

import numpy as np
import numpy.typing as npt
import orjson
import zstandard

from ingest.errors import ServiceError
from ingest.schema.catalogue import Catalogue
from ingest.schema.columns import TEXT_FIELDS, Columns, details_at
from ingest.schema.metrics import TIME_FIELDS
from ingest.schema.validation import clean_json

VERSION = 2
# Labels to a block or page. Reading one item's trend decodes one block a job, however many tests there are.
SPAN = 16_384

_HEADER = struct.Struct("<IH")
_TYPE_BY_WIDTH = [np.min_scalar_type(256**width - 1) for width in range(9)]


def encode_block(columns: Columns) -> bytes:
    """The rows must be sorted by label."""
    steps = columns.labels.copy()
    steps[1:] -= columns.labels[:-1]
    integers: dict[str, npt.NDArray[Any]] = {"label": steps, "outcome": columns.outcomes}
    for name, values in sorted(columns.numbers.items()):
        integers[name] = np.where(np.isnan(values), 0, np.rint(values * _scale(name)) + 1)
    rest: dict[str, Any] = {str(row): value for row, value in columns.details.items()}
    for name, texts in sorted(columns.texts.items()):
        positions: dict[str | None, int] = {None: 0}
        integers[name] = np.array([positions.setdefault(text, len(positions)) for text in texts.tolist()])
        if len(positions) > 1:
            rest[name] = list(positions)
    planes = {name: data for name, values in integers.items() if (data := _to_planes(values))}
    widths = orjson.dumps({name: len(data) // len(columns) for name, data in planes.items()})
    details = _to_json(rest) if rest else b""
    return _pack(b"".join([_HEADER.pack(len(columns), len(widths)), widths, *planes.values(), details]))


def decode_block(
    data: bytes, wanted: npt.NDArray[np.bool_] | None = None, fields: Container[str] | None = None
) -> Columns:
    """`wanted` says, by label, which rows to keep. With `fields`, it has those numbers alone, and no details."""
    raw = _unpack(data)
    rows, length = _HEADER.unpack_from(raw)
    offset, planes = _HEADER.size + length, {}
    for name, width in orjson.loads(raw[_HEADER.size : offset]).items():
        planes[name] = np.frombuffer(raw, np.uint8, rows * width, offset).reshape(width, rows)
        offset += rows * width
    absent = np.zeros((1, rows), np.uint8)
    labels = _from_planes(planes.pop("label", absent)).cumsum(dtype=np.int64)
    kept: Any = slice(None) if wanted is None else wanted[labels].nonzero()[0]
    outcomes = planes.pop("outcome", absent)[0, kept].copy()
    integers = {
        name: _from_planes(own if wanted is None else own.take(kept, 1))
        for name, own in planes.items()
        if fields is None or name in fields
    }
    rest = orjson.loads(raw[offset:]) if offset < len(raw) and fields is None else {}
    texts = {name: np.array(rest.pop(name), object)[integers.pop(name)] for name in TEXT_FIELDS if name in rest}
    numbers = {name: _as_numbers(values, _scale(name)) for name, values in integers.items()}
    details = {int(row): value for row, value in rest.items()}
    return Columns(labels[kept], outcomes, numbers, details if wanted is None else details_at(details, kept), texts)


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


def _from_planes(planes: npt.NDArray[np.uint8]) -> npt.NDArray[Any]:
    """In the narrowest type that holds them, which is the quickest."""
    values: npt.NDArray[Any] = planes[-1].astype(_TYPE_BY_WIDTH[len(planes)])
    for plane in planes[-2::-1]:
        values <<= 8
        values |= plane
    return values


def _as_numbers(stored: npt.NDArray[Any], scale: int) -> npt.NDArray[np.float64]:
    numbers: npt.NDArray[np.float64] = (stored - 1) / scale
    if np.count_nonzero(stored) < len(stored):
        numbers[stored == 0] = np.nan
    return numbers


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
