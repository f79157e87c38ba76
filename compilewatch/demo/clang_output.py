"""What `compilewatch record` writes about a simulated build by clang, with its time traces."""

import base64
import json
import zlib
from dataclasses import dataclass, field

from compilewatch_record import MARK, VERSION
from ingest.formats.clang.names import header_name
from ingest.schema.include_graph import IncludeGraph
from ingest.schema.names import source_of
from ingest.schema.results import Json

CHECKOUT = "/home/runner/work/tensor-engine/tensor-engine"
_SYSTEM = "/usr/include/c++/13"
_VERSION = "18.1.3"
_MEMORY_A_SECOND = 9_200_000
_SYSTEM_BYTES_A_SECOND, _OWN_BYTES_A_SECOND = 600_000, 90_000


@dataclass
class TimedSection:
    name: str
    detail: str = ""
    own_seconds: float = 0
    within: list["TimedSection"] = field(default_factory=list)

    @property
    def seconds(self) -> float:
        return self.own_seconds + sum(span.seconds for span in self.within)

    def events(self, start: float, scale: float) -> list[Json]:
        events, now = [], start + 1
        for span in self.within:
            events += span.events(now, scale)
            now += span.seconds * scale * 1e6
        length = round(self.seconds * scale * 1e6) - 2
        return [
            *events,
            {"ph": "X", "ts": round(start), "dur": length, "name": self.name, "args": {"detail": self.detail}},
        ]


def compile_of(unit: str, seconds: float, *, with_regex: bool) -> TimedSection:
    """`seconds` is its time without the regex."""

    def header(path: str, own_seconds: float, *within: TimedSection) -> TimedSection:
        folder = f"{CHECKOUT}/include/engine" if path.endswith(".h") else _SYSTEM
        return TimedSection("Source", f"{folder}/{path}", own_seconds, list(within))

    def template(name: str, own_seconds: float) -> TimedSection:
        return TimedSection("InstantiateFunction", name, own_seconds)

    source = source_of(unit)
    names = [header("device_names.h", 0.3, header("regex", 6.2))] * with_regex
    device = header("device.h", 0.4, header("string", 0.8), *names)
    headers = [
        header("tensor.h", 2.3, header("vector", 0.6), header("memory", 0.9), device),
        header(f"{source.split('/')[-2]}.h", 2.1, header("algorithm", 0.7)),
    ]
    rest = seconds - 7.8
    templates = [template("engine::Dispatcher<float>::call", 0.2 * rest), template("std::vector<int>::at", 0.1 * rest)]
    templates += [template("std::basic_regex<char>::basic_regex", 7)] * with_regex
    backend = TimedSection(
        "Backend", within=[TimedSection("OptModule", f"{CHECKOUT}/{source}", 0.6 * rest + 5 * with_regex)]
    )
    return TimedSection(
        "ExecuteCompiler", within=[TimedSection("Frontend", "", 0.1 * rest, headers + templates), backend]
    )


def record_file(edges: list[tuple[float, float, str]], compiles: dict[str, TimedSection], hits: list[str]) -> str:
    """`edges` is the build's timeline. What is not among `compiles` is a link."""
    sizes: dict[str, int] = {}
    includes: dict[str, dict[str, int]] = {}
    reads = {unit: _files_read(source_of(unit), 2, span.within[0], sizes, includes) for unit, span in compiles.items()}
    measurements, traces = [], []
    for start, end, unit in edges:
        figures: Json = {"kind": "unit", "name": unit, "start": round(start, 3), "seconds": round(end - start, 3)}
        figures |= {"compiler": f"clang++ {_VERSION}", "flags": "-O2 -fPIC -std=c++20 -DNDEBUG"}
        if span := compiles.get(unit):
            figures |= {"cache_hits": int(unit in hits), "cache_misses": int(unit not in hits)}
            figures["included_bytes"] = sum(sizes[file] for file in reads[unit])
        if unit not in hits:
            figures["cpu_seconds"] = round(0.98 * (end - start), 3)
            figures["peak_memory_bytes"] = round(90e6 + (span.seconds if span else 40) * _MEMORY_A_SECOND)
        if span and unit not in hits:
            trace = json.dumps({"traceEvents": span.events(0, 0.99 * (end - start) / span.seconds)})
            packed = base64.b64encode(zlib.compress(trace.encode())).decode()
            traces.append({"unit": unit, "checkout": CHECKOUT, "trace": packed})
        measurements.append(figures)
    graph = IncludeGraph.of(sizes, includes, reads).to_json()
    record = {"environment": {"clang++": _VERSION}, "measurements": measurements, "include_graph": graph}
    return json.dumps({MARK: VERSION, **record, "traces": traces})


def _files_read(
    name: str, seconds: float, span: TimedSection, sizes: dict[str, int], includes: dict[str, dict[str, int]]
) -> list[str]:
    """Adds the file, and all that it includes, to `sizes` and `includes`."""
    sizes[name], read = round(seconds * (_SYSTEM_BYTES_A_SECOND if name[0] == "<" else _OWN_BYTES_A_SECOND)), [name]
    for line, header in enumerate((each for each in span.within if each.name == "Source"), 3):
        includes.setdefault(name, {})[included := header_name(header.detail)] = line
        read += _files_read(included, header.own_seconds, header, sizes, includes)
    return read
