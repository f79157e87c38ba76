"""A job's traces as one reading: its units with their outlines, and its costliest headers and templates."""

import heapq
import zlib
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cache

from ingest.formats.checks import make_storable
from ingest.formats.clang.unit import Costs, UnitCosts, costliest
from ingest.formats.reading import Reading
from ingest.schema.outlines import CHAIN, INCLUDES, TEMPLATES, Line, write_outline
from ingest.schema.results import Json, Measurement

HEADERS_PER_JOB = 100
TEMPLATES_PER_JOB = 50
OUTLINED_UNITS = 500
OUTLINED_HEADERS = 32
OUTLINED_TEMPLATES = 6
CHAIN_LENGTH = 30

Traced = tuple[Measurement, UnitCosts]


@dataclass(slots=True)
class _Total:
    seconds: float = 0
    units: int = 0
    last_unit: int = -1
    most_seconds: float = 0
    chain: list[str] = field(default_factory=list)


def join_traces(readings: list[Reading]) -> Reading:
    """A trace that came twice counts once."""
    found = {(unit.name, unit.seconds): (unit, each.costs) for each in readings for unit in each.results.measurements}
    traced = [(unit, costs) for unit, costs in found.values() if costs]
    short = _from_checkout(traced)
    # The others are chosen by name, so that two builds have outlines of the same units to compare.
    slowest = heapq.nlargest(OUTLINED_UNITS // 2, traced, key=lambda pair: pair[0].seconds or 0)
    chosen = {id(unit) for unit, _ in slowest}
    by_name = sorted(traced, key=lambda pair: (id(pair[0]) not in chosen, zlib.crc32(ascii(pair[0].name).encode())))
    outlines = {id(unit): _outlines(costs, short) for unit, costs in by_name[:OUTLINED_UNITS]}
    joined = Reading(readings[0].file, readings[0].format_name, readings[0].rank)
    joined.results.measurements = [
        *(replace(unit, details=outlines.get(id(unit))) for unit, _ in found.values()),
        *_headers(traced, short),
        *_templates(traced),
    ]
    make_storable(joined)
    return joined


def _from_checkout(traced: list[Traced]) -> Callable[[str], str]:
    checkouts = Counter(costs.checkout for _, costs in traced if costs.checkout)
    checkout = max(sorted(checkouts), key=checkouts.__getitem__, default="")
    return cache(lambda name: name.removeprefix(checkout))


def _outlines(costs: UnitCosts, short: Callable[[str], str]) -> Json:
    def outline(lines: list[Line], count: int, of: Costs) -> str:
        listed, unlisted_seconds = costliest(lines, count)
        return write_outline(listed, max(unlisted_seconds, of.unlisted_seconds))

    headers, templates = costs.headers, costs.own_templates
    included = list(map(Line, costs.depths, map(short, headers.names), headers.seconds))
    instantiated = [Line(1, name, seconds) for name, seconds in zip(templates.names, templates.seconds, strict=True)]
    return {
        INCLUDES: outline(included, OUTLINED_HEADERS, headers),
        TEMPLATES: outline(instantiated, OUTLINED_TEMPLATES, templates),
    }


def _headers(traced: list[Traced], short: Callable[[str], str]) -> list[Measurement]:
    totals: dict[str, _Total] = {}
    for number, (unit, costs) in enumerate(traced):
        chain = [unit.name]
        for depth, name, seconds in zip(costs.depths, costs.headers.names, costs.headers.seconds, strict=True):
            del chain[depth:]
            if name not in chain:  # or its time is in that of the outer one
                total = totals.get(name) or totals.setdefault(name, _Total())
                total.seconds += seconds
                total.units += total.last_unit != number
                total.last_unit = number
                if seconds > total.most_seconds:
                    total.most_seconds, total.chain = seconds, chain[:CHAIN_LENGTH]
            chain.append(name)
    return [
        _item("header", short(name), total, {CHAIN: [*map(short, total.chain)]})
        for name, total in _largest(totals, HEADERS_PER_JOB)
    ]


def _templates(traced: list[Traced]) -> list[Measurement]:
    totals: dict[str, _Total] = {}
    for _, costs in traced:
        for name, seconds in zip(costs.templates.names, costs.templates.seconds, strict=True):
            total = totals.get(name) or totals.setdefault(name, _Total())
            total.seconds += seconds
            total.units += 1
    return [_item("template", name, total) for name, total in _largest(totals, TEMPLATES_PER_JOB)]


def _largest(totals: dict[str, _Total], count: int) -> list[tuple[str, _Total]]:
    return heapq.nlargest(count, totals.items(), key=lambda pair: pair[1].seconds)


def _item(kind: str, name: str, total: _Total, details: Json | None = None) -> Measurement:
    return Measurement(kind, name, seconds=round(total.seconds, 3), details=details, rare={"units": total.units})
