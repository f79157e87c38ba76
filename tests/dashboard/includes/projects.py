"""A project whose compile times follow a known rule: 1 s for each MB read, and 1 s for each KB of a source."""

from ingest.schema.include_graph import IncludeGraph
from tests.dashboard.savings.histories import plain

MB = 10**6
SOURCES = [f"src/file_{index}.cpp" for index in range(12)]
SIZES = {"<regex>": 6 * MB, "<string>": 2 * MB, "<map>": MB, "src/common.h": 0, "src/text.h": 0, "src/rare.h": 0}
SIZES |= {source: 1000 * (1 + index % 5) for index, source in enumerate(SOURCES)}
# Eight sources read common.h, and the first two of them also name <regex> themselves.
PLAIN = {source: ["src/common.h"] if index < 8 else ["<string>"] for index, source in enumerate(SOURCES)}
PLAIN |= {source: ["src/common.h", "<regex>"] for source in SOURCES[:2]}
PLAIN |= {SOURCES[-1]: ["src/rare.h"], "src/rare.h": ["<map>"], "src/common.h": ["<string>"], "<regex>": ["<string>"]}
HEAVY = PLAIN | {"src/common.h": ["<string>", "src/text.h"], "src/text.h": ["<regex>"]}


def reached(includes, source):
    read = [source]
    for file in read:
        read += [to for to in includes.get(file, ()) if to not in read]
    return read


def recorded(index, includes=HEAVY, compiled=SOURCES, sources=SOURCES, sizes=SIZES, **more):
    """A build on two cores. The cache serves those of `sources` that are not `compiled`."""
    reads = {source: reached(includes, source) for source in sources}
    sizes = {file: sizes[file] + len(includes.get(file, ())) for read in reads.values() for file in read}
    edges = {file: {to: line for line, to in enumerate(includes.get(file, ()), 1)} for file in sizes}
    rows, free = [], [0.0, 0.0]
    for source, read in reads.items():
        size = sum(sizes[file] for file in read)
        seconds = size / MB + sizes[source] / 1000 if source in compiled else 0.01
        work = {"cpu_seconds": seconds, "peak_memory_bytes": 10**7 + 20 * size} if source in compiled else {}
        counts = {"cache_hits": int(not work), "cache_misses": int(bool(work)), "included_bytes": size}
        rows.append({"kind": "unit", "name": source, "seconds": seconds, "start": min(free), **work, **counts})
        free[free.index(min(free))] += seconds
    graph = IncludeGraph.of(sizes, edges, reads).to_json()
    return plain(index, "build", max(free) + 10, measurements=rows, include_graph=graph) | more


def cached_history(count=8, includes=HEAVY, first=0):
    """Every fourth commit edits common.h. The others edit one source."""
    for index in range(first, first + count):
        edited = SOURCES[-1] if index % 4 else "src/common.h"
        compiled = [source for source in SOURCES if not index or edited in reached(includes, source)]
        yield recorded(index, includes, compiled, changed_files=[edited])
