"""The block that `compilewatch record` prints in GitHub Actions: records, compressed, in numbered lines."""

import base64
import json
import re
import zlib

from compilewatch_record import BLOCK_PREFIX
from compilewatch_record.graph import inflate
from ingest import limits
from ingest.errors import InputError
from ingest.formats.logs.lines import LineReader, Scene
from ingest.formats.readers.record import add_record
from ingest.formats.reading import Rank, Reading
from ingest.schema.validation import as_object

_LINE = re.compile(rf"{BLOCK_PREFIX} ([0-9a-f*]{{3,16}}) ([\d*]{{1,9}})/([\d*]{{1,9}}) (\S+)$")
_RECORDS_PER_LOG = 200


class RecordBlock(LineReader):
    format_name = "record"
    markers = (BLOCK_PREFIX.encode(),)
    rank = Rank.RECORD

    def __init__(self, reading: Reading, scene: Scene) -> None:
        super().__init__(reading, scene)
        self._records: dict[str, dict[str, str]] = {}  # each one's lines, by its checksum
        self._room = limits.MAX_DOCUMENT_BYTES

    def read(self, line: str) -> None:
        if (found := _LINE.search(line)) and self._room > 0:
            self._records.setdefault(found[1], {})[found[2]] = found[4]
            self._room -= len(line)

    def finish(self) -> None:
        room = limits.MAX_DOCUMENT_BYTES
        if len(self._records) > _RECORDS_PER_LOG:
            self.reading.warn(f"has more blocks of `compilewatch record` than the limit of {_RECORDS_PER_LOG}")
        for lines in list(self._records.values())[:_RECORDS_PER_LOG]:
            try:
                text = inflate(base64.b64decode("".join(lines.values()), validate=True), max(room, 1))
                room -= len(text)
                add_record(as_object(json.loads(text), "record"), self.reading)
            except (ValueError, RecursionError, zlib.error):
                self.reading.warn("has a block of `compilewatch record` that is cut short, or masked as a secret")
            except InputError as error:
                self.reading.warn(f"has a block that {error}")
