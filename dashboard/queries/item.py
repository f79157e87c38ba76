"""One item's history in one job."""

from dataclasses import dataclass, field

import numpy as np

from dashboard.analysis.model.environment import Difference, change_hints, differences
from dashboard.analysis.model.history import History, Point
from dashboard.analysis.stats.amounts import SIDE_RUNS
from dashboard.facts.snapshots import Snapshot, read_history
from dashboard.findings.like_for_like import Band, as_judged, band_of
from dashboard.models import Finding, Pin
from dashboard.queries.findings import findings_of, findings_on_header
from dashboard.queries.shared.sampling import Sample, latest_snapshots, sample_stream
from dashboard.queries.shared.scope import Scope
from dashboard.queries.shared.trends import Trend, finished_seconds
from ingest.models import Job, Repository, Run, Stream
from ingest.schema.catalogue import Catalogue, Ids
from ingest.schema.columns import OUTCOME_NAMES
from ingest.schema.kinds import LEVELS, Level
from ingest.schema.metrics import PHASES
from ingest.schema.outlines import INCLUDES, TEMPLATES, Line, read_outline
from ingest.schema.results import FAILING_OUTCOMES, Json
from ingest.store import load_catalogue

# Without counters, whether a run was cold shows in the items around this one. Neighbours in the catalogue
# are stored together, so they cost next to nothing to read.
NEIGHBOURS = 60
MOST_JOBS = 250  # each costs a block to unpack
MOST_OTHER_JOBS = 300
REASONS = {"break_reasons", "recompile_reasons"}
FIELDS = (
    *("seconds", "compile_seconds", "cache_hits", "cache_misses", "graph_breaks", "recompiles", "cache_bypasses"),
    *("cpu_seconds", "peak_memory_bytes", "units", "graph_nodes", "guards", "kernels"),
)


@dataclass
class ItemRun:
    """What one run measured of the item. `row` is its place in the history."""

    row: int
    run: Run
    job: Job
    outcome: str | None
    cold: bool
    details: Json
    phases: dict[str, float]  # those that were measured
    finished_seconds: float | None
    seconds: float | None
    compile_seconds: float | None
    cache_hits: float | None
    cache_misses: float | None
    graph_breaks: float | None
    recompiles: float | None
    cache_bypasses: float | None
    cpu_seconds: float | None
    peak_memory_bytes: float | None
    units: float | None
    graph_nodes: float | None
    guards: float | None
    kernels: float | None
    partly_cached: bool = field(default=False, kw_only=True)

    @property
    def outlines(self) -> list[tuple[str, list[Line]]]:
        found = {"Header": self.details.get(INCLUDES, ""), "Template": self.details.get(TEMPLATES, "")}
        return [(title, lines) for title, text in found.items() if (lines := read_outline(text).root.lines())]

    @property
    def cost(self) -> float | None:
        return self.compile_seconds if self.seconds is None else self.seconds

    @property
    def failed(self) -> bool:
        return self.outcome in FAILING_OUTCOMES


@dataclass
class Series:
    """`bands` has one for each state that occurs, keyed by coldness, around the field named by `judged`."""

    name: str
    kind: str
    params: dict[str, str] | None
    readings: list[ItemRun]
    judged: str
    bands: dict[bool, Band]

    @property
    def has_cold(self) -> bool:
        return any(reading.cold for reading in self.readings)

    @property
    def uses_cache(self) -> bool:
        return self.measures("cache_hits") or self.measures("cache_misses")

    @property
    def was_bypassed(self) -> bool:
        return any(reading.cache_bypasses for reading in self.readings)

    def measures(self, field: str) -> bool:
        return any(getattr(reading, field) is not None for reading in self.readings)

    def latest_with_reasons(self) -> ItemRun | None:
        told = (reading for reading in self.readings[::-1] if reading.details.keys() & REASONS)
        return next(told, None)

    def latest_traced(self) -> ItemRun | None:
        return next((reading for reading in self.readings[::-1] if reading.outlines), None)

    @property
    def is_judged(self) -> bool:
        return LEVELS[self.kind] is not Level.ASIDE

    def trend(self, cold: bool) -> Trend:
        return Trend.of(reading.finished_seconds for reading in self.readings if reading.cold == cold)


@dataclass
class ItemPage:
    sample: Sample
    series: Series
    findings: list[Finding]
    pins: list[Pin]
    upgrades: list[tuple[Run, list[Difference]]]


def read_item(scope: Scope, stream: Stream, item: int) -> ItemPage | None:
    """None for an item that the repository never had."""
    catalogue = load_catalogue(scope.repository)
    if item >= len(catalogue):
        return None
    item = catalogue.aliases.get(item, item)
    of_header = catalogue.kind(item) == "header"
    findings = (
        findings_on_header(scope, stream, catalogue.names[item])
        if of_header
        else list(findings_of(scope, stream, item))
    )
    pins = scope.repository.pins.active().filter(branch__in=["", scope.branch]).select_related("run")
    own_pins = [pin for pin in pins if pin.stream_id in (None, stream.pk)]
    marked = [run for f in findings for run in (f.previous_run, f.first_run)] + [pin.run for pin in own_pins]
    sample = sample_stream(scope, stream, marked, MOST_JOBS)
    history = read_history(scope.repository, sample.parts, with_neighbours(catalogue, [item]))
    series = _series(scope.repository, sample.parts, history, item)
    upgrades = [(sample.parts[row].run, moved) for row, moved in _upgrades(history.points)]
    return ItemPage(sample, series, findings, own_pins, upgrades)


def in_other_jobs(scope: Scope, stream: Stream, item: int) -> list[ItemRun]:
    """The item in the latest run of each other job that has it."""
    catalogue = load_catalogue(scope.repository)
    kind, latest = catalogue.kind(item), latest_snapshots(scope).items()
    parts = [part for pk, part in latest if pk != stream.pk and any(kind in job.counts for job in part.jobs)]
    parts = parts[:MOST_OTHER_JOBS]
    history = read_history(scope.repository, parts, catalogue.labels_of([catalogue.aliases.get(item, item)]))
    found = _readings(parts, history, 0, np.zeros(len(parts), np.bool_)) if len(history.items) else []
    return sorted(found, key=lambda reading: -(reading.cost or 0))


def with_neighbours(catalogue: Catalogue, items: list[int]) -> Ids:
    near = [range(max(label - NEIGHBOURS, 0), label + NEIGHBOURS) for label in catalogue.labels_of(items).tolist()]
    return np.array(sorted({label for labels in near for label in labels if label < len(catalogue)}), np.int64)


def _series(repository: Repository, parts: list[Snapshot], history: History, item: int) -> Series:
    catalogue = load_catalogue(repository)
    if item not in history.items:
        return Series(catalogue.names[item], catalogue.kind(item), catalogue.params_of(item), [], "seconds", {})
    column = int(np.searchsorted(history.items, item))
    timings = as_judged(repository, history)
    readings = _readings(parts, history, column, timings.cold[:, column])
    for reading in readings:
        reading.partly_cached = bool(timings.warmth.mixed[reading.row, column])
    timed_only_compiling = all(reading.seconds is None for reading in readings)
    judged = "compile_seconds" if timings.compiles[column] or timed_only_compiling else "seconds"
    counts = {cold: np.count_nonzero(~np.isnan(timings.measured(cold)[:, column])) for cold in timings.states}
    bands = {
        cold: band_of(timings, column, cold) for cold, count in counts.items() if count > timings.thresholds.min_runs
    }
    return Series(history.names[column], catalogue.kind(item), history.params[column], readings, judged, bands)


def _readings(parts: list[Snapshot], history: History, column: int, cold: np.ndarray) -> list[ItemRun]:
    phases = {name: history.numbers[name][:, column].tolist() for name in PHASES if name in history.numbers}
    figures = finished_seconds(history), *map(history.number, FIELDS)
    table = np.stack([values[:, column] for values in figures], axis=1).tolist()
    return [
        ItemRun(
            row,
            parts[row].run,
            parts[row].jobs[history.job[row, column]],
            OUTCOME_NAMES[history.outcomes[row, column]],
            bool(cold[row]),
            history.details.get((row, column), {}),
            {name: round(seconds[row], 3) for name, seconds in phases.items() if seconds[row] == seconds[row]},
            *(None if value != value else round(value, 3) for value in table[row]),
        )
        for row in np.flatnonzero(history.present()[:, column]).tolist()
    ]


def _upgrades(points: list[Point]) -> list[tuple[int, list[Difference]]]:
    """Where a version or the runner changed for good. One that changes every night would mark every run."""
    found = [
        (row, differences(points[max(row - SIDE_RUNS, 0) : row], points[row : row + SIDE_RUNS]))
        for row in np.flatnonzero(change_hints(points)).tolist()
    ]
    return [(row, steady) for row, moved in found if (steady := [change for change in moved if not change.restless])]
