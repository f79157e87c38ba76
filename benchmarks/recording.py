"""What `compilewatch record` adds to a real build, and what an include graph costs in a very large project.

BENCHMARK_LEVELDB names a checkout of leveldb. Its sources are compiled under many names, to make 500 and 5,000 units.
"""

import json
import os
import sys
import tempfile
import time
from pathlib import Path
from random import Random

from benchmarks.harness import Ratio, process_cost
from compilewatch_record import MARK, VERSION
from ingest.schema.include_graph import IncludeGraph, as_graph, include_changes, members

RECORDER = Path(__file__).parent.parent / "recorder/src"
UNITS, HEADERS, LIBRARIES = 5_000, 20_000, 200
# Two cold builds differ by far more than 2%. So one is run, and says how much of its CPU time was its own.
_REPORTING = (
    "import os, subprocess, sys; subprocess.run(sys.argv[1:], check=True);"
    "open(os.environ['OWN'], 'w').write(str(sum(os.times()[:4])))"
)


def run() -> list[Ratio]:
    if not (project := os.environ.get("BENCHMARK_LEVELDB")):
        print("BENCHMARK_LEVELDB is not set, so no build is measured", file=sys.stderr)
    with tempfile.TemporaryDirectory() as folder:
        return [*_graph(Path(folder)), *(_builds(Path(project).resolve(), Path(folder)) if project else ())]


def _builds(project: Path, folder: Path) -> list[Ratio]:
    sources = sorted(path for name in ("db", "table", "util") for path in (project / name).glob("*.cc"))
    sources = [path for path in sources if not any(word in path.name for word in ("test", "windows"))]
    env = {"CCACHE_DIR": str(folder / "ccache"), "PYTHONPATH": str(RECORDER), "OWN": str(folder / "own")}
    record = [sys.executable, "-m", "compilewatch_record", "--output", str(folder / "record.json")]

    def ninja(units: int, *, depfiles: bool = True) -> list[str]:
        build = Path(tempfile.mkdtemp(dir=folder))
        command = f"g++ -O2 -DLEVELDB_PLATFORM_POSIX -DHAVE_FDATASYNC -I{project} -I{project}/include -c $in -o $out"
        rule = f"ccache {command} -MD -MF $out.d\n depfile = $out.d\n deps = gcc" if depfiles else command
        edges = [f"build {number}.o: cxx {sources[number % len(sources)]}\n" for number in range(units)]
        (build / "build.ninja").write_text(f"rule cxx\n command = {rule}\n{''.join(edges)}")
        return ["ninja", "-C", str(build)]

    ratios = []
    for work, depfiles in (("with -MD, as under CMake", True), ("without -MD", False)):
        reporting = [sys.executable, "-S", "-c", _REPORTING, *ninja(len(sources), depfiles=depfiles)]
        added = process_cost([*record, *reporting], env).cpu_seconds - (own := float((folder / "own").read_text()))
        detail = f"{added:.2f} s on top of {own:.1f} s, in {len(sources)} units"
        ratios.append(Ratio(f"`record`'s CPU time, cold build {work}", 100 * added / own, "%", 2, detail=detail))
    for units in (500, UNITS):
        plain, recorded = (process_cost([*front, *ninja(units)], env).cpu_seconds for front in ([], record))
        work, detail = f"`record`'s CPU time, {units:,} cached units", f"{recorded:.1f} s against {plain:.1f} s"
        ratios.append(Ratio(work, 1000 * (recorded - plain) / units, "ms a unit", 20, detail=detail))
    return ratios


def _graph(folder: Path) -> list[Ratio]:
    """Simulated: libraries that use a few earlier ones, and includes that some units do not obey."""
    random, size = Random(1), HEADERS // LIBRARIES
    headers = [f"libs/lib{at // size}/include/{random.getrandbits(40):x}.h" for at in range(HEADERS)]

    def includes(at: int) -> dict[str, int]:
        first = at - at % size
        near = [random.randint(first, at) for _ in range(3)]
        far = [random.randint(0, min(at, 5 * size)) for _ in range(3)]
        return {headers[each]: line for line, each in enumerate(near + far, 3) if each != at}

    edges = {name: includes(at) for at, name in enumerate(headers)}
    sources = {f"src/unit{at}.cpp": includes(random.randrange(HEADERS)) | {headers[0]: 1} for at in range(UNITS)}
    edges |= sources
    sizes = {name: random.randint(500, 40_000) for name in edges} | {"<regex>": 900_000}
    reads = {}
    for source in sources:
        read = {source: None}
        for file in (waiting := [source]):
            new = [to for to in edges[file] if to not in read and (file == source or random.random() > 0.02)]
            read |= dict.fromkeys(new)
            waiting += new
        reads[source] = list(read)
    before = IncludeGraph.of(sizes, edges, reads)
    edges[headers[0]] = {"<regex>": 1}
    after = IncludeGraph.of(sizes, edges, {unit: [*read, "<regex>"] for unit, read in reads.items()})
    started = time.process_time()
    (change,) = include_changes(as_graph(after.to_json()), [before], reads)
    assert (change.chain, len(change.units)) == ([headers[0], "<regex>"], UNITS)
    detail = f"{UNITS:,} units that read {sum(map(len, reads.values())) // UNITS:,} of {HEADERS:,} headers each"
    checking = time.process_time() - started
    return [
        Ratio("A simulated include graph, stored", len(after.packed) / UNITS, "bytes a unit", detail=detail),
        Ratio("Checking it, and finding the include that came", checking, "s", detail="CPU time"),
        Ratio("`compilewatch includes --json` on it", _includes_seconds(after, folder), "s", 10, detail="CPU time"),
    ]


def _includes_seconds(graph: IncludeGraph, folder: Path) -> float:
    sizes = {unit: sum(graph.sizes[file] for file in members(read)) for unit, read in graph.reads.items()}
    rows = [
        {"kind": "unit", "name": unit, "cpu_seconds": size / 5e6, "included_bytes": size}
        for unit, size in sizes.items()
    ]
    (path := folder / "large.json").write_text(
        json.dumps({MARK: VERSION, "measurements": rows, "include_graph": graph.to_json()})
    )
    return process_cost(
        [sys.executable, str(RECORDER.parent.parent / "manage.py"), "includes", str(path), "--json"], {}
    ).cpu_seconds
