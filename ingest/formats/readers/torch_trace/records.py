"""A record is a line of glog's form that ends in JSON, and then a payload whose lines start with a tab."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from ingest import limits
from ingest.errors import LimitError
from ingest.formats.files.source import Source, mebibytes
from ingest.schema.results import Json

HEADER = re.compile(r"^V\d{4} \d\d:\d\d:\d\d\.\d+ +\d+ [^\n\]]{1,500}:\d+\] (?=\{)", re.MULTILINE)
_WANTED = re.compile(
    r'\{"(?:dynamo_start"|(?:bwd_)?compilation_metrics(?:_runtime)?"|artifact": \{"name": "'
    r'(?:fx_graph_cache_(?:hit|miss|bypass)|aotautograd_cache_bypass|dynamo_graph_break_reason)")'
)


@dataclass
class TorchRecord:
    line: int
    text: str
    lines: list[str] = field(default_factory=list)

    def header(self) -> Json:
        header: Json = json.loads(self.text)
        return header

    @property
    def payload(self) -> str:
        return "\n".join(self.lines)


def records(source: Source) -> Iterator[TorchRecord]:
    """Only those that are read. The rest, graphs and generated code, are most of a log."""
    record, size = None, 0
    for number, line in enumerate(source.lines(), 1):
        if header := line.startswith("V") and HEADER.match(line):
            if record:
                yield record
            record, size = TorchRecord(number, line[header.end() :]) if _WANTED.match(line, header.end()) else None, 0
        elif record:
            record.lines.append(line.removeprefix("\t"))
            if (size := size + len(line) + 1) > limits.MAX_LINE_BYTES:
                raise LimitError(f"has a record longer than the limit of {mebibytes(limits.MAX_LINE_BYTES)}")
    if record:
        yield record
