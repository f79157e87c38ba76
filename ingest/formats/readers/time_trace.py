"""clang's `-ftime-trace`: one unit a file. `ingest.formats.clang` looks inside it."""

import re

from ingest import limits
from ingest.errors import InputError
from ingest.formats.files.source import Source
from ingest.formats.reading import Reading
from ingest.schema.results import Measurement

_OBJECT_FOLDER = re.compile(r"(?:^|/)(CMakeFiles/.+)")
_ONLY_THE_TOTAL = "so only the unit's whole time was read"


def recognises(source: Source) -> bool:
    return source.is_json and '"traceEvents"' in source.head[:1024]


def read(source: Source, reading: Reading) -> None:
    # These load numpy, which a job without traces is spared.
    from ingest.formats.clang.events import Events
    from ingest.formats.clang.names import checkout_of
    from ingest.formats.clang.unit import MODULE, WHOLE, Spans

    events, spans = Events(source, essential=(WHOLE, MODULE)), Spans()
    for piece in events:
        spans.add(piece)
    if WHOLE not in spans.first:
        cause = "skipped: it is a trace, but not one of clang's"
        raise InputError(
            f"{'is a trace that is cut short' if events.is_cut_short else cause}: it has no readable {WHOLE} event"
        )
    if (microseconds := spans.first[WHOLE].dur) is None:
        raise InputError(f'has no number for "dur" in its {WHOLE} event')
    path, module = source.path.removesuffix(".json"), spans.first.get(MODULE)
    compiled = module.args.detail if module and module.args else ""
    unit = reading.add(Measurement("unit", _unit_name(path, compiled), seconds=microseconds / 10**6))
    reading.is_trace = True
    if events.is_damaged or events.is_cut_short:
        reading.warn(f"is {'cut short' if events.is_cut_short else 'damaged'}, {_ONLY_THE_TOTAL}")
    elif spans.are_too_many:
        reading.warn(f"has more spans than the limit of {limits.MAX_SPANS_PER_TRACE:,}, {_ONLY_THE_TOTAL}")
    else:
        reading.costs = spans.costs()
        reading.costs.checkout = checkout_of(path, compiled)
        unit.rare = {name: round(seconds, 6) for name, seconds in reading.costs.figures.items()}


def _unit_name(path: str, compiled: str) -> str:
    """Under CMake the trace's own path tells targets apart. Elsewhere the source file says more."""
    in_build = _OBJECT_FOLDER.search(path)
    return in_build[1] if in_build else compiled or path.rpartition("/")[2]
