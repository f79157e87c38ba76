"""`compilewatch parse`: what files, folders or archives hold, with no database."""

import argparse
import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from compilewatch.standalone.terminal import aligned, printable
from dashboard.units import MISSING, counted, duration, size
from ingest.formats import read_paths
from ingest.formats.job import WHAT_TO_ADD
from ingest.schema.kinds import KINDS
from ingest.schema.names import source_of
from ingest.schema.results import Cache, Measurement, Results

_JSON_BATCH = 500
_COUNT_TITLES = {
    "cache_hits": "hits",
    "cache_misses": "misses",
    "cache_bypasses": "bypasses",
    "graph_breaks": "breaks",
    "recompiles": "recompiles",
}


def main(arguments: list[str]) -> int:
    options = _parser().parse_args(arguments)
    results = read_paths(options.paths, options.job, job_must_exist=True)
    for warning in results.warnings:
        print(f"warning: {printable(warning)}", file=sys.stderr)
    if options.json:
        sys.stdout.writelines(_json_pieces(results))
    else:
        print("\n".join(map(printable, _summary(results, options.top))))
    return 0


def _parser() -> argparse.ArgumentParser:
    description = "Reads files, folders or archives as one job and prints what they hold. Nothing is stored."
    parser = argparse.ArgumentParser(prog="compilewatch parse", description=description)
    parser.add_argument("paths", metavar="PATH", nargs="+", type=Path, help="a report, log, folder or archive")
    parser.add_argument("--json", action="store_true", help="print everything, as JSON")
    parser.add_argument("--job", metavar="NAME", help="the job to read, in the log of a whole run")
    parser.add_argument("--top", metavar="N", type=int, default=15, help="rows in each table: 15, or 0 for all")
    return parser


def _json_pieces(results: Results) -> Iterator[str]:
    """In batches, so that 300,000 tests never stand in memory as dictionaries and as text too."""
    import orjson

    yield '{"measurements":['
    for start in range(0, len(results.measurements), _JSON_BATCH):
        batch = list(map(Measurement.to_json, results.measurements[start : start + _JSON_BATCH]))
        yield ("," if start else "") + orjson.dumps(batch)[1:-1].decode()
    rest = Results(caches=results.caches, environment=results.environment, warnings=results.warnings).to_json()
    del rest["measurements"]
    rest |= {"formats": sorted(results.formats), "seconds": results.seconds}
    yield "]," + orjson.dumps(rest)[1:].decode() + "\n"


def _summary(results: Results, top: int) -> Iterator[str]:
    wall_time = f" The job took {duration(results.seconds)}." if results.seconds else ""
    yield f"Read as {', '.join(sorted(results.formats))}.{wall_time}"
    is_timed = any(
        item.kind != "step" and (item.seconds, item.compile_seconds) != (None, None) for item in results.measurements
    )
    if not is_timed and not any(warning.endswith(WHAT_TO_ADD) for warning in results.warnings):
        yield f"No test or build was timed. {WHAT_TO_ADD}"
    for kind in KINDS:
        if items := [item for item in results.measurements if item.kind == kind]:
            yield from ("", _headline(kind, items), *_slowest(items, top))
    if results.caches:
        yield from ("", "Caches", *(f"  {_describe(cache)}" for cache in results.caches))
    if results.environment:
        yield from ("", "Environment", *aligned(sorted(results.environment.items()), right=0))


def _headline(kind: str, items: list[Measurement]) -> str:
    parts = [counted(len(items), kind)]
    sums = {} if kind == "header" else {"seconds": "in all", "compile_seconds": "compiling"}  # headers nest
    for field, words in sums.items():
        if times := [time for item in items if (time := getattr(item, field)) is not None]:
            parts.append(f"{duration(sum(times))} {words}")
    outcomes = Counter(item.outcome for item in items if item.outcome)
    tally = ", ".join(f"{count:,} {outcome}" for outcome, count in outcomes.most_common())
    return ", ".join(parts) + (f": {tally}" if tally else "")


def _slowest(items: list[Measurement], top: int) -> Iterator[str]:
    ranked = sorted(items, key=lambda item: item.seconds or item.compile_seconds or 0, reverse=True)
    shown = ranked[:top] if top > 0 else ranked
    titles = {"seconds": "time", "compile_seconds": "compile", **_COUNT_TITLES, "outcome": "outcome"}
    fields = [field for field in titles if any(_value(item, field) is not None for item in shown)]
    rows = [(*(_cell(item, field) for field in fields), _label(item)) for item in shown]
    yield from aligned([(*(titles[field] for field in fields), "name"), *rows], right=len(fields))
    if len(shown) < len(items):
        yield f"  and {len(items) - len(shown):,} more (--top 0 lists all)"


def _value(item: Measurement, field: str) -> str | float | None:
    return item.outcome if field == "outcome" else item.figure(field)


def _cell(item: Measurement, field: str) -> str:
    value = _value(item, field)
    if value is None:
        return MISSING
    return duration(float(value)) if field.endswith("seconds") else str(value)


def _label(item: Measurement) -> str:
    return f"{item.name} ({', '.join(item.params.values())})" if item.params else source_of(item.name)


def _describe(cache: Cache) -> str:
    counts = {"hits": cache.hits, "misses": cache.misses, "uncacheable": cache.uncacheable}
    counts |= {"read errors": cache.read_errors, "write errors": cache.write_errors}
    counts |= {"clean-ups": cache.cleanups or None}
    parts = [
        cache.state,
        *(f"{count:,} {word}" for word, count in counts.items() if count is not None),
        cache.key and f"key {cache.key}",
        cache.state == "partial" and cache.restored_key and f"restored {cache.restored_key}",
        cache.bytes is not None and size(cache.bytes),
        cache.saved is not None and ("saved" if cache.saved else "not saved"),
        cache.used_bytes and cache.limit_bytes and f"holds {size(cache.used_bytes)} of {size(cache.limit_bytes)}",
        cache.remote_error and f"the remote cache answered {cache.remote_error}",
        cache.error,
        cache.save_error,
    ]
    job = f" ({cache.job})" if cache.job else ""
    return f"{cache.action or cache.tool}{job}: {', '.join(part for part in parts if part)}"
