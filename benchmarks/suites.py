"""Simulated test suites, as JUnit reports and as histories for `load`."""

import hashlib
from collections.abc import Iterable
from datetime import UTC, datetime, timedelta
from functools import lru_cache
from pathlib import Path

import numpy as np
import orjson

from ingest.schema.results import Json

REPO = "bench/suite"
_START = datetime.now(UTC) - timedelta(days=20)


def sha(run: int) -> str:
    return hashlib.sha1(str(run).encode()).hexdigest()


@lru_cache(maxsize=2)
def _names(tests: int) -> list[tuple[str, str]]:
    return [(f"test.test_ops_{n // 1500}.TestOps{n // 300}CPU", f"test_op_{n}_cpu_float32") for n in range(tests)]


def _seconds(tests: int, run: int) -> list[float]:
    """Most tests are quick and a few take minutes. Each run has its runner's speed, and each test its noise."""
    usual, rng = np.random.default_rng(0).lognormal(-1.5, 1.6, tests), np.random.default_rng(run + 1)
    return np.round(usual * rng.normal(1, 0.05) * rng.normal(1, 0.04, tests), 3).tolist()


def write_junit(path: Path, tests: int, run: int) -> Path:
    """Each run lists its tests in an order of its own, as with pytest-xdist."""
    names, seconds = _names(tests), _seconds(tests, run)
    with path.open("w") as report:
        report.write('<?xml version="1.0" encoding="utf-8"?><testsuites><testsuite name="pytest">')
        for test in np.random.default_rng(run).permutation(tests).tolist():
            owner, name = names[test]
            report.write(f'<testcase classname="{owner}" name="{name}" time="{seconds[test]}"/>')
        report.write("</testsuite></testsuites>")
    return path


def job(run: int, tests: int, *, compiles: bool = False, **facts: str) -> Json:
    rows: list[Json] = [
        {"kind": "test", "name": f"{owner}::{name}", "outcome": "passed", "seconds": seconds}
        for (owner, name), seconds in zip(_names(tests), _seconds(tests, run), strict=True)
    ]
    for index, row in enumerate(rows if compiles else []):
        row |= {"compile_seconds": round(0.8 * row["seconds"], 3), "cache_hits": index % 5, "cache_misses": 0}
        row |= {"graph_breaks": int(index % 50 == 0), "recompiles": 0}
    started = (_START + timedelta(minutes=10 * run)).isoformat()
    where = {"repo": REPO, "run": run + 1, "sha": sha(run), "parents": [sha(run - 1)], "started": started}
    return where | {"job": "test", "conclusion": "success", "measurements": rows} | facts


def write_history(path: Path, jobs: Iterable[Json]) -> Path:
    with path.open("wb") as history:
        history.writelines(orjson.dumps(record) + b"\n" for record in jobs)
    return path
