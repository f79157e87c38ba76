"""A job's draft as it is stored, between its stream's analysis and the weighing of the whole pull request."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

import orjson
import zstandard

from dashboard.analysis.model.events import Comparison
from dashboard.analysis.pull.draft import Draft


@dataclass
class StoredDraft:
    own: Draft
    against_pin: Comparison | None = None

    def pack(self) -> bytes:
        return zstandard.compress(orjson.dumps(self, option=orjson.OPT_SERIALIZE_NUMPY))

    @staticmethod
    def unpack(data: bytes | memoryview) -> "StoredDraft":
        return _reader()(zstandard.decompress(data))


@cache
def _reader() -> Callable[[bytes], StoredDraft]:
    from pydantic import TypeAdapter  # slow to load, and a push has no draft

    return TypeAdapter(StoredDraft).validate_json
