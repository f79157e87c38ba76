"""Chooses the tests that must run again on PostgreSQL: enough to make every query that the suite makes on SQLite.

Run the suite with `--note-queries FOLDER`, and then on PostgreSQL with `--same-queries FOLDER`. A query counts again
for each kind of value that only PostgreSQL may refuse. Tests that use other processes or real transactions always run.
"""

import json
import os
import re
from collections import Counter
from functools import lru_cache
from pathlib import Path

import pytest
from django.db.backends.utils import CursorWrapper

_REPEATED = re.compile(r"(%s|\(%s\)|WHEN \([^()]*\) THEN (?:%s|NULL))(?:,? \1)+")
_NUMBER = re.compile(r"\d+")


@lru_cache(maxsize=4096)
def shape_of(sql):
    """The same for any number of rows and ids."""
    return _NUMBER.sub("0", _REPEATED.sub(r"\1", _REPEATED.sub(r"\1", sql)))


def oddities(values):
    """Each length counts, since each column has its own limit."""
    for value in values:
        if isinstance(value, str):
            if not value.isascii() or "\0" in value or "\\u" in value or "NaN" in value:
                yield "NUL" if "\0" in value or "\\u0000" in value else "NaN" if "NaN" in value else "not ASCII"
            if len(value) > 60 and value[0] not in "[{":
                yield f"text of {len(value).bit_length()} bits"
        elif isinstance(value, int | float) and not abs(value) < 2**31:
            yield "large" if abs(value) < 2**63 else "too large"


def enough_of(queries, costs):
    """Some of the tests in `queries` that make all of its queries between them, the cheapest for their gain first."""
    chosen, left = set(), {test: set(own) for test, own in sorted(queries.items()) if own}
    while left:
        best = max(left, key=lambda test: len(left[test]) / costs[test])
        chosen.add(best)
        made = left[best]
        left = {test: rest for test, own in left.items() if (rest := own - made)}
    return chosen


class Noting:
    def __init__(self, folder):
        folder.mkdir(parents=True, exist_ok=True)
        self.path = folder / f"{os.getpid()}.jsonl"

    @pytest.fixture(autouse=True)
    def _note_queries(self, request, monkeypatch):
        execute, made = CursorWrapper._execute, Counter()

        def noted(cursor, sql, params, *more):
            if not sql.startswith(("SAVEPOINT", "RELEASE", "ROLLBACK")):
                made.update((shape_of(sql), oddity) for oddity in {"", *oddities(params or ())})
            return execute(cursor, sql, params, *more)

        monkeypatch.setattr(CursorWrapper, "_execute", noted)
        yield
        with self.path.open("a") as file:
            print(json.dumps([request.node.nodeid, made.total(), [" ".join(query) for query in made]]), file=file)


class Choosing:
    def __init__(self, folder):
        rows = [json.loads(line) for path in folder.glob("*.jsonl") for line in path.read_text().splitlines()]
        self.queries, self.costs = {test: made for test, _, made in rows if made}, {test: n for test, n, _ in rows}

    def pytest_collection_modifyitems(self, config, items):
        on_a_database = [test for test in items if _uses(test, "db", "transactional_db", "product", "live_server")]
        optional = {test.nodeid for test in on_a_database if not _needs_a_server(test)} & self.queries.keys()
        spared = optional - enough_of({test: self.queries[test] for test in optional}, self.costs)
        kept = [test for test in on_a_database if test.nodeid not in spared]
        config.hook.pytest_deselected(items=list(set(items) - set(kept)))
        items[:] = kept


def _uses(test, *fixtures):
    return test.get_closest_marker("django_db") or set(fixtures) & set(test.fixturenames)


def _needs_a_server(test):
    marker = test.get_closest_marker("django_db")
    return (marker and marker.kwargs.get("transaction")) or {"transactional_db", "product"} & set(test.fixturenames)


def add_options(parser):
    parser.addoption("--note-queries", type=Path, metavar="FOLDER", help="write down the queries that each test makes")
    parser.addoption("--same-queries", type=Path, metavar="FOLDER", help="run enough tests to make those queries again")


def configure(config):
    for option, plugin in (("--note-queries", Noting), ("--same-queries", Choosing)):
        if folder := config.getoption(option):
            config.pluginmanager.register(plugin(folder))
