"""What a whole job keeps of its compiles, once all its files are read."""

from copy import copy
from dataclasses import replace

from ingest import limits
from ingest.formats.reading import Reading
from ingest.schema.cache_keys import KEY
from ingest.schema.results import Measurement

TRACE_FORMAT = "torch-trace"


def torch_traces_counted_once(readings: list[Reading]) -> list[Reading]:
    """A TORCH_TRACE log times compiles that the job's tests, or its benchmark's rows, have timed already."""
    if all(reading.format_name != TRACE_FORMAT for reading in readings):
        return readings
    others = [item for each in readings if each.format_name != TRACE_FORMAT for item in each.results.measurements]
    around = [item for item in others if item.kind in ("test", "model") and (item.seconds or item.compile_seconds)]
    if not around:
        return readings
    repeated = any(item.compile_seconds for item in around)
    return [_set_aside(each, repeated) if each.format_name == TRACE_FORMAT else each for each in readings]


def _set_aside(trace: Reading, repeated: bool) -> Reading:
    functions = [] if repeated else [replace(item, kind="function") for item in trace.results.measurements]
    aside = copy(trace)
    aside.results = replace(trace.results, measurements=functions)
    return aside


def keep_slowest_keys(items: list[Measurement]) -> None:
    """Analysis holds the details of some two hundred runs at once, so not every test can have a key."""
    keyed = [at for at, item in enumerate(items) if item.details and KEY in item.details]
    for at in sorted(keyed, key=lambda at: -(items[at].compile_seconds or 0))[limits.MAX_KEYS_PER_JOB :]:
        rest = {name: value for name, value in (items[at].details or {}).items() if name != KEY}
        items[at] = replace(items[at], details=rest or None)
