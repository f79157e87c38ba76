"""A job's draft as it is stored, between its stream's analysis and the weighing of the whole pull request."""

from dataclasses import dataclass

import orjson
import zstandard
from pydantic import TypeAdapter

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
        return _ADAPTER.validate_json(zstandard.decompress(data))


_ADAPTER = TypeAdapter(StoredDraft)
