"""What each unit's compile costs, and what one byte that it includes costs, from the build's own measurements."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import PurePosixPath

import numpy as np

from dashboard.analysis.model.compiles.pairs import CPU
from dashboard.analysis.model.history import History
from dashboard.analysis.stats import robust
from dashboard.analysis.stats.robust import NAN, Floats, Ints
from ingest.schema.include_graph import IncludeGraph
from ingest.schema.outlines import INCLUDES, read_outline

INCLUDED = "included_bytes"
LEAST_FITTED = 4  # units
_OTHER_LANGUAGES = (".c", ".cu", ".s", ".S")  # a byte of C costs far less than one of C++


@dataclass(frozen=True)
class UnitPrices:
    """One entry a unit of the graph. Seconds are CPU time; all are 0 if no unit was seen to compile."""

    seconds: Floats
    per_byte: Floats
    compiled: int  # the other units are priced by their bytes
    traced: int
    timed_headers: dict[tuple[int, int], float] = field(default_factory=dict)  # by unit and file, from traces


def of_units(history: History, graph: IncludeGraph, metric: str) -> Floats:
    """Points × the graph's units."""
    column_of = {history.names[column]: column for column in np.flatnonzero(history.of_kind("unit")).tolist()}
    columns = np.array([column_of.get(unit, -1) for unit in graph.sources], np.intp)
    figures = np.full((len(history.points), len(columns)), np.nan)
    figures[:, columns >= 0] = history.number(metric)[:, columns[columns >= 0]]
    return figures


def price_units(history: History, graph: IncludeGraph, cold: Mapping[int, float] | None = None) -> UnitPrices:
    """By each unit's latest real compile. `cold` has that by item, with the runner's speed taken out."""
    cpu, units = of_units(history, graph, CPU), np.arange(len(graph.sources))
    point = len(cpu) - 1 - (cpu[::-1] > 0).argmax(axis=0)
    steady = {
        name: cold[item]
        for item, name in zip(history.items.tolist(), history.names, strict=True)
        if cold and item in cold
    }
    latest = np.where(cpu > 0, cpu, NAN)[point, units]
    seconds = np.array([steady.get(unit) or took for unit, took in zip(graph.sources, latest.tolist(), strict=True)])
    included = of_units(history, graph, INCLUDED)
    size = np.fmax(np.where(np.isnan(latest), robust.latest(included, 1)[0], included[point, units]), 1)
    own = np.array([graph.sizes[source] for source in graph.sources.values()], np.float64)
    # A trace has wall time, so it gives the headers' share of the CPU time.
    parsing, wall = (of_units(history, graph, metric)[point, units] for metric in ("header_seconds", "seconds"))
    traced = np.minimum(parsing / np.maximum(wall, 1e-3), 1) * seconds / np.maximum(size - own, 1)
    compiled, per_byte = ~np.isnan(seconds), np.zeros(len(units))
    for group in _by_language(graph):
        if len(known := group[compiled[group]]):
            rates = traced[known][traced[known] > 0]
            per_byte[group] = np.median(rates) if len(rates) else _fitted(seconds[known], size[known], own[known])
            seconds[group] = np.where(compiled[group], seconds[group], size[group] * np.median((seconds / size)[known]))
    seconds = np.nan_to_num(seconds)
    per_byte = np.minimum(np.where(traced > 0, traced, per_byte), seconds / size)
    timed = _timed_headers(history, graph, point, seconds / np.fmax(wall, 1e-3))
    return UnitPrices(seconds, per_byte, int(compiled.sum()), int((traced > 0).sum()), timed)


def _timed_headers(history: History, graph: IncludeGraph, point: Ints, scale: Floats) -> dict[tuple[int, int], float]:
    """With all that was first read within each. `scale` turns a unit's wall time into its CPU time."""
    units, files = ({name: at for at, name in enumerate(names)} for names in (graph.sources, graph.files))
    timed: dict[tuple[int, int], float] = defaultdict(float)
    for (row, column), details in history.details.items():
        if (unit := units.get(history.names[column])) is not None and row == point[unit]:
            for entry in read_outline(details.get(INCLUDES, "")).root.descendants():
                if entry.name in files:
                    timed[unit, files[entry.name]] += entry.seconds * scale[unit]
    return dict(timed)


def _by_language(graph: IncludeGraph) -> list[Ints]:
    groups: dict[str, list[int]] = defaultdict(list)
    for unit, source in enumerate(graph.sources.values()):
        suffix = PurePosixPath(graph.files[source]).suffix
        groups[suffix if suffix in _OTHER_LANGUAGES else ""].append(unit)
    return [np.array(units, np.intp) for units in groups.values()]


def _fitted(seconds: Floats, size: Floats, own: Floats) -> float:
    """Seconds a byte included. A source's own bytes become code and cost far more, so they have a rate of their own.

    Errors count relative to each unit's time, so that a few units full of templates do not set the rate.
    """
    ratios = seconds / size
    rates = np.linalg.lstsq(np.stack([size, own], axis=1) / seconds[:, None], np.ones(len(seconds)))[0]
    tells = len(seconds) >= LEAST_FITTED and rates[0] > 0
    return float(min(rates[0], np.median(ratios)) if tells else ratios.min())
