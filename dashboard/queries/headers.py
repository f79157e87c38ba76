"""The jobs whose includes are known, and each header's trend and findings."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from django.db.models import QuerySet

from dashboard.analysis.includes.graphs import brought_by, readers_of
from dashboard.facts.memo import remembered
from dashboard.facts.snapshots import Snapshot
from dashboard.queries.item import ItemPage, read_item
from dashboard.queries.shared.sampling import Sample, spread
from dashboard.queries.shared.scope import Scope
from ingest.models import Job, Run, Stream
from ingest.schema.results import Measurement
from ingest.store import load_catalogue, read_graph, with_graphs

# A trend unpacks one graph for each of its runs, so a large build's has fewer.
TREND_UNITS, LEAST_TREND_RUNS, MOST_TREND_RUNS = 30_000, 6, 60


class HeaderReading(NamedTuple):
    units: int
    bytes: int  # its own, and those of all that it leads to

    @property
    def total(self) -> int:
        return self.units * self.bytes


class HeaderTrends(NamedTuple):
    parts: list[Snapshot]
    readings: dict[str, list[HeaderReading]]  # by header, one for each part


def recorded_streams(scope: Scope) -> QuerySet[Stream]:
    jobs = with_graphs(Job.objects.filter(run__in=scope.runs()))
    return scope.repository.streams.filter(pk__in=jobs.values("job_name__stream")).order_by("workflow", "name")


def traced_streams(scope: Scope) -> QuerySet[Stream]:
    jobs = Job.objects.filter(run__in=scope.runs(), counts__has_key="header")
    return scope.repository.streams.filter(pk__in=jobs.values("job_name__stream")).order_by("workflow", "name")


def read_trends(sample: Sample, names: Sequence[str], keep: Iterable[Run | None] = ()) -> HeaderTrends:
    """A run that read under half of the units would look like a fall, so it is left out."""
    units = [sum(job.counts.get("unit", 0) for job in part.jobs) for part in sample.parts]
    most, kept = max([1, *units]), {run.key for run in keep if run}
    large = {part.run.key: part for part, count in zip(sample.parts, units, strict=True) if 2 * count > most}
    limit = min(max(TREND_UNITS // most, LEAST_TREND_RUNS), MOST_TREND_RUNS)
    parts = [large[key] for key in spread(list(large), limit, kept)]
    rows = remembered(("headers", names), sample.stream.repository, parts, lambda: [_read(p, names) for p in parts])
    most = max([1, *(count for count, _ in rows)])
    whole = [at for at, (count, _) in enumerate(rows) if 2 * count > most]
    return HeaderTrends([parts[at] for at in whole], {name: [rows[at][1][name] for at in whole] for name in names})


def _read(part: Snapshot, names: Sequence[str]) -> tuple[int, dict[str, HeaderReading]]:
    readings = dict.fromkeys(names, HeaderReading(0, 0))
    if not (graph := read_graph([job.pk for job in part.jobs])):
        return 0, readings
    for file, name in enumerate(graph.files):
        if name in readings:
            size = sum(map(graph.sizes.__getitem__, brought_by(graph, file)))
            readings[name] = HeaderReading(readers_of(graph, file), size)
    return len(graph.sources), readings


def read_traced(scope: Scope, stream: Stream, name: str) -> ItemPage | None:
    """The header as clang's traces timed it."""
    [label] = load_catalogue(scope.repository).find([Measurement("header", name)]).tolist()
    return read_item(scope, stream, label) if label >= 0 else None
