"""A job's draft as it is stored, between its stream's analysis and the weighing of the whole pull request."""

from dataclasses import dataclass

import msgspec
import orjson
import zstandard

from dashboard.analysis.model.events import Comparison
from dashboard.analysis.pull.draft import Draft

VERSION = b"3"  # the first byte. Raise it when a draft's fields or their meaning change


@dataclass
class StoredDraft:
    own: Draft
    against_pin: Comparison | None = None

    def pack(self) -> bytes:
        return VERSION + zstandard.compress(orjson.dumps(self, option=orjson.OPT_SERIALIZE_NUMPY))

    @staticmethod
    def unpack(data: bytes | memoryview) -> "StoredDraft | None":
        """None for one that another version stored. It is made anew, never read."""
        if bytes(data[:1]) != VERSION:
            return None
        return msgspec.json.decode(zstandard.decompress(data[1:]), type=StoredDraft)
