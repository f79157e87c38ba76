"""Gives each unit the outcome of its call to the compiler cache, which knows it only by its source file."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

from ingest.schema.names import alias, source_of
from ingest.schema.results import Measurement


def join_calls(known: list[Measurement], calls: list[Measurement]) -> None:
    """Where two targets compile one source, the slower unit is taken to be the one that missed."""
    units = [(at, source_of(item.name), item) for at, item in enumerate(known) if _is_compiled(item)]
    by_ending: dict[str, list[int]] = defaultdict(list)
    for at, source, _ in sorted(units, key=lambda unit: (-unit[1].count("/"), unit[2].seconds or 0)):
        for ending in _endings(source):
            by_ending[ending].append(at)
    taken: set[int] = set()
    for call in sorted(calls, key=lambda call: call.cache_hits or 0):
        places = next((by_ending[ending] for ending in _endings(call.name) if ending in by_ending), None)
        while places and places[-1] in taken:
            places.pop()
        if places:
            taken.add(at := places.pop())
            known[at] = replace(known[at], cache_hits=call.cache_hits, cache_misses=call.cache_misses)
        else:
            known.append(call)


def _is_compiled(item: Measurement) -> bool:
    """An object or a source, and not a program of the same name."""
    return item.kind == "unit" and "." in item.name.rpartition("/")[2]


def _endings(path: str) -> Iterator[str]:
    """The longest first."""
    parts = alias("unit", path).split("/")
    return ("/".join(parts[start:]) for start in range(len(parts)))
