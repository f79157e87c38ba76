"""What clang and ccache write about a simulated unit: its time trace, its memory, and whether it hit."""

import json
from dataclasses import dataclass, field

from ingest.schema.names import source_of
from ingest.schema.results import Json

CHECKOUT = "/home/runner/work/tensor-engine/tensor-engine"
_SYSTEM = "/usr/include/c++/13"
_KILOBYTES_A_SECOND = 9_000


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


def build_files(compiles: dict[str, TimedSection], took: dict[str, float]) -> dict[str, str]:
    """`took` has every unit, and `compiles` those that missed the cache."""
    files = {
        f"{unit.removesuffix('.o')}.json": json.dumps({"traceEvents": span.events(0, 0.99 * took[unit] / span.seconds)})
        for unit, span in compiles.items()
    }
    files["proc-stat.csv"] = "".join(
        f'"clang","{unit}",{took[unit] * 980_000:.0f},{took[unit] * 940_000:.0f},'
        f"{90_000 + span.seconds * _KILOBYTES_A_SECOND:.0f}\n"
        for unit, span in compiles.items()
    )
    files["ccache-calls.log"] = "".join(
        f"# {CHECKOUT}/{source_of(unit)}\n{'cache_miss' if unit in compiles else 'direct_cache_hit'}\n" for unit in took
    )
    return files
