"""What one job of a run measured: its steps, its slowest items, and its build laid out over the cores."""

import heapq
from dataclasses import dataclass, field

import numpy as np

from dashboard.analysis.detectors.builds.timelines import Limit, limiting_units
from dashboard.analysis.model.context import Thresholds
from dashboard.facts.jobs import known_sum
from dashboard.facts.memo import remembered
from dashboard.facts.snapshots import Snapshot
from dashboard.queries.build_costs import BuildCosts, build_costs
from ingest.models import Job, Repository
from ingest.schema.catalogue import Catalogue
from ingest.schema.columns import OUTCOME_CODES, OUTCOME_NAMES, Columns, at_level
from ingest.schema.kinds import KINDS, Level
from ingest.schema.results import FAILING_OUTCOMES
from ingest.store import load_catalogue, read_columns

DRAWN_UNITS = 1500
LISTED_ITEMS = 12
LISTED_STEPS = 100
# Logs round their times, so a unit may seem to start just before the one ahead of it ends.
SLACK_SECONDS = 0.005


@dataclass(frozen=True)
class MeasuredItem:
    item: int
    kind: str
    name: str
    params: dict[str, str] | None
    outcome: str | None
    seconds: float | None
    compile_seconds: float | None
    start: float | None


@dataclass
class BuildTimeline:
    """`lanes` gives each of `units` a core. Of a large build, only the longest units are here."""

    units: list[MeasuredItem]
    lanes: list[int]
    count: int
    limit: Limit | None
    limiting: list[MeasuredItem]


@dataclass
class Contents:
    steps: list[MeasuredItem] = field(default_factory=list)
    slowest: list[MeasuredItem] = field(default_factory=list)
    failing: list[MeasuredItem] = field(default_factory=list)
    build: BuildTimeline | None = None
    costs: BuildCosts | None = None


def totals_of(jobs: list[Job]) -> dict[str, float | None]:
    timed = [job for job in jobs if job.seconds is not None]
    span = max(job.ended for job in timed) - min(job.started for job in timed) if timed else None
    return {
        "wall": None if span is None else span.total_seconds(),
        "runner": known_sum([job.seconds for job in jobs]),
        "compile": known_sum([job.compile_seconds for job in jobs]),
        "queued": max((job.queued_seconds for job in jobs if job.queued_seconds is not None), default=None),
    }


def telling_job(jobs: list[Job]) -> Job | None:
    """The job to open first: one that failed, else the longest of those with a build, else the longest."""
    return max(jobs, key=lambda job: (job.failures > 0, "unit" in job.counts, job.seconds or 0), default=None)


def contents_of(repository: Repository, job: Job, thresholds: Thresholds) -> Contents:
    def work_out() -> Contents:
        columns = read_columns([job.pk])[job.pk]
        return _contents(columns, load_catalogue(repository), thresholds)

    return remembered(("contents", thresholds), repository, [Snapshot(job.run, [job])], work_out)


def every_row(repository: Repository, job: Job) -> list[MeasuredItem]:
    """Slowest first."""
    columns = read_columns([job.pk])[job.pk]
    return _rows(columns, load_catalogue(repository), _longest(columns, np.arange(len(columns)), len(columns)))


def _contents(columns: Columns, catalogue: Catalogue, thresholds: Thresholds) -> Contents:
    kinds = catalogue.kinds_of(columns.labels)
    steps = kinds == KINDS.index("step")
    failing = np.isin(columns.outcomes, [OUTCOME_CODES[outcome] for outcome in FAILING_OUTCOMES]) & ~steps
    placed = (kinds == KINDS.index("unit")) & ~np.isnan(columns.number("start")) & (columns.number("seconds") > 0)
    return Contents(
        steps=_rows(columns, catalogue, np.sort(_longest(columns, np.flatnonzero(steps), LISTED_STEPS))),
        slowest=_rows(columns, catalogue, _longest(columns, np.flatnonzero(at_level(kinds, Level.FINE)), LISTED_ITEMS)),
        failing=_rows(columns, catalogue, _longest(columns, np.flatnonzero(failing), LISTED_ITEMS)),
        build=_build(columns.take(np.flatnonzero(placed)), catalogue, thresholds) if placed.any() else None,
        costs=build_costs(columns, catalogue),
    )


def _build(units: Columns, catalogue: Catalogue, thresholds: Thresholds) -> BuildTimeline:
    names = [catalogue.names[label] for label in units.labels.tolist()]
    starts, seconds = units.number("start"), units.number("seconds")
    limit = limiting_units(names, starts, seconds, thresholds)
    drawn = _longest(units, np.arange(len(units)), DRAWN_UNITS)
    drawn = drawn[np.argsort(starts[drawn], kind="stable")]
    lanes = _lanes(starts[drawn].tolist(), (starts + seconds)[drawn].tolist())
    limiting = _rows(units, catalogue, np.array(limit.units if limit else [], np.intp))
    return BuildTimeline(_rows(units, catalogue, drawn), lanes, len(units), limit, limiting)


def _lanes(starts: list[float], ends: list[float]) -> list[int]:
    """Each unit, in order of start, takes the first lane that is free."""
    busy: list[tuple[float, int]] = []
    free: list[int] = []
    lanes = []
    for start, end in zip(starts, ends, strict=True):
        while busy and busy[0][0] <= start + SLACK_SECONDS:
            heapq.heappush(free, heapq.heappop(busy)[1])
        lanes.append(heapq.heappop(free) if free else len(busy))
        heapq.heappush(busy, (end, lanes[-1]))
    return lanes


def _longest(columns: Columns, rows: np.ndarray, count: int) -> np.ndarray:
    cost = -np.nan_to_num(columns.cost(), nan=-1)
    if len(rows) > count:
        rows = np.sort(rows[np.argpartition(cost[rows], count)[:count]])
    return rows[np.argsort(cost[rows], kind="stable")]


def _rows(columns: Columns, catalogue: Catalogue, rows: np.ndarray) -> list[MeasuredItem]:
    labels = columns.labels[rows]
    times = (columns.number(name)[rows] for name in ("seconds", "compile_seconds", "start"))
    figures = [[None if value != value else value for value in values.tolist()] for values in times]
    identities = labels.tolist(), catalogue.items_of(labels).tolist(), columns.outcomes[rows].tolist()
    return [
        MeasuredItem(
            item, catalogue.kind(label), catalogue.names[label], catalogue.params_of(label), OUTCOME_NAMES[code], *rest
        )
        for label, item, code, *rest in zip(*identities, *figures, strict=True)
    ]
