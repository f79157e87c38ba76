"""The logs that `TORCH_TRACE=FOLDER` makes: a measurement for each function that was compiled."""

import re
from collections import defaultdict

from ingest.formats.files.source import Source
from ingest.formats.readers.torch_trace.functions import Function, Pending, name_of
from ingest.formats.readers.torch_trace.records import HEADER, TorchRecord, records
from ingest.formats.reading import Reading
from ingest.formats.versions import is_safe_to_keep

_OF_TORCH = re.compile(r'"(?:frame_compile_id|dynamo_start|has_payload|str)": ')


def recognises(source: Source) -> bool:
    """From its first record, wherever the file was cut."""
    first = HEADER.search(source.head)
    return bool(first and _OF_TORCH.search(source.head, first.end()))


def read(source: Source, reading: Reading) -> None:
    trace = _Trace(reading)
    for record in records(source):
        try:
            trace.read(record)
        except (ValueError, TypeError, KeyError, AttributeError, RecursionError, OverflowError):
            reading.warn(f"left out the record at line {record.line:,}: it is damaged or cut short")
    if trace.is_compiling:
        reading.warn("is cut short; a compile that had not finished is left out")
    if not trace.functions:
        reading.warn("is a TORCH_TRACE log in which no compile finished")
    tables: set[str] = set()
    for function in trace.functions.values():
        reading.add(function.measurement(tables))
    reading.recognised = reading.may_be_copy = True


class _Trace:
    def __init__(self, reading: Reading) -> None:
        self._reading = reading
        self.is_compiling = False
        self.functions: dict[str, Function] = {}
        # Only the record that ends a forward compile names the function. The others name its frame.
        self._pending: dict[object, Pending] = defaultdict(Pending)
        self._function_of: dict[object, Function] = {}

    def read(self, record: TorchRecord) -> None:
        header = record.header()
        frame = header.get("rank"), header.get("compiled_autograd_id"), header.get("frame_id")
        self.is_compiling = "dynamo_start" in header or "artifact" in header
        if "dynamo_start" in header:
            return
        if "artifact" in header:
            self._pending[frame].note(header["artifact"]["name"], record.payload)
            return
        metrics = next(value for key, value in header.items() if "compilation_metrics" in key)
        if metrics.get("co_name"):
            name = name_of(metrics["co_filename"], metrics["co_name"])
            self._function_of[frame] = self.functions.setdefault(name, Function(name))
        pending = self._pending.pop(frame, Pending())
        if frame in self._function_of:
            self._function_of[frame].add(metrics, pending)
        for key, field in (("torch", "pytorch_version"), ("python", "python_version"), ("triton", "triton_version")):
            if (version := (metrics.get(field) or "").partition(" ")[0]) and is_safe_to_keep(key, version):
                self._reading.results.environment[key] = version
