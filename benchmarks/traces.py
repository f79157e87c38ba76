"""`parse` of a large build's time traces, and of one huge trace. They are copies of one real trace, renamed."""

import gzip
import itertools
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import orjson

from benchmarks.harness import COMPILEWATCH, Ratio, process_cost

UNITS = 2_000
UNIT_BYTES = 500_000
HUGE_BYTES = 400 * 10**6
REAL = Path(__file__).parents[1] / "tests/ingest/formats/samples/io.cpp.time-trace-after.json.gz"
BARE_LOADS = """
import orjson, pathlib, sys
for path in pathlib.Path(sys.argv[1]).rglob("*.json"):
    orjson.loads(path.read_bytes())
"""


def run() -> list[Ratio]:
    with tempfile.TemporaryDirectory() as folder:
        return [*_build(Path(folder, "build")), _huge(Path(folder, "huge.json"))]


def _build(folder: Path) -> list[Ratio]:
    (objects := folder / "CMakeFiles/geo.dir/src").mkdir(parents=True)
    text, written = b"".join(_trace(UNIT_BYTES)), 0
    for unit in range(UNITS):
        # Some headers and templates are a unit's own, or its folder's.
        own = text.replace(b"io.cpp", b"u%d.cpp" % unit).replace(b"util.h", b"util%d.h" % (unit % 200))
        written += (objects / f"u{unit}.cpp.json").write_bytes(own.replace(b"std::__detail::", b"u%d::" % unit))
    commands: list[list[str | Path]] = [[*COMPILEWATCH, "parse", "--json"], [sys.executable, "-c", BARE_LOADS]]
    tries = [[process_cost([*command, folder]) for command in commands] for _ in range(2)]
    parse, bare = (min(costs, key=lambda cost: cost.cpu_seconds) for costs in zip(*tries, strict=True))
    work = f"`parse` of {UNITS:,} time traces, {written / 10**9:.1f} GB"
    detail = f"{parse.cpu_seconds:.1f} s of CPU; the loads {bare.cpu_seconds:.1f} s"
    return [
        Ratio(f"{work}, beside bare `orjson.loads`", parse.cpu_seconds / bare.cpu_seconds, at_most=2, detail=detail),
        Ratio(f"{work}, peak memory", parse.peak_mb, unit="MB", at_most=400),
    ]


def _huge(path: Path) -> Ratio:
    with path.open("wb") as file:
        file.writelines(_trace(HUGE_BYTES))
    cost = process_cost([*COMPILEWATCH, "parse", "--json", path])
    work = f"`parse` of one time trace of {HUGE_BYTES // 10**6} MB, peak memory"
    return Ratio(work, cost.peak_mb, unit="MB", at_most=400, detail=f"{cost.cpu_seconds:.1f} s")


def _trace(size_bytes: int) -> Iterator[bytes]:
    """The real events over and over, each time later, until there are enough."""
    events = orjson.loads(gzip.decompress(REAL.read_bytes()))["traceEvents"]
    whole = next(event for event in events if event["name"] == "ExecuteCompiler")
    spans = events[: events.index(whole)]
    yield b'{"traceEvents":['
    for lap in itertools.count():
        for span in spans:
            yield (text := orjson.dumps(span | {"ts": span["ts"] + lap * whole["dur"]}) + b",")
            if (size_bytes := size_bytes - len(text)) <= 0:
                yield orjson.dumps(whole | {"dur": (lap + 1) * whole["dur"]}) + b"]}"
                return
