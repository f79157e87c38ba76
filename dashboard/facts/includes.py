"""What a job's includes cost, from its latest runs. The Headers page and the savings read the same figures."""

from dataclasses import dataclass

from django.db.models import QuerySet

from dashboard.analysis.includes.costs import IncludeCosts, include_costs
from dashboard.analysis.includes.graphs import latest_graph
from dashboard.analysis.includes.prices import of_units, price_units
from dashboard.analysis.model.compiles.pairs import CPU
from dashboard.facts.conclusions import unit_costs
from dashboard.facts.memo import remembered
from dashboard.facts.snapshots import Snapshot, read_history, snapshots_of
from ingest.models import Job, Run, Stream
from ingest.store import with_graphs

READ_RUNS = 100  # most runs compile few units, so a unit's latest real compile may be far back
READ_MEASUREMENTS = 1_000_000
PAYING_RUNS = 30  # enough to hold the rare run that rebuilds everything


@dataclass(frozen=True)
class JobIncludes:
    costs: IncludeCosts
    paying_runs: list[Snapshot]  # by which each unit's `paid_seconds` are counted
    spared_share: float  # of the units, how many a run does not compile if it changes no header


def read_includes(stream: Stream, runs: QuerySet[Run]) -> JobIncludes | None:
    """`runs` are oldest first. None unless `record` saw a C or C++ build in the latest of them."""
    keys = list(runs.reverse().values_list("key", flat=True)[:READ_RUNS])
    if not with_graphs(Job.objects.filter(run__key__in=keys, job_name__stream=stream)).exists():
        return None
    parts = [part for part in snapshots_of(stream, keys) if not part.thinned]
    parts = parts[-max(READ_MEASUREMENTS // max([1, *(part.size for part in parts)]), 1) :]
    if not parts:
        return None
    cold = unit_costs(stream, parts[-1].run.branch).latest()
    what = "includes", cold, [part.run.changed_files for part in parts]
    found = remembered(what, stream.repository, parts, lambda: _work_out(stream, parts, cold))
    return JobIncludes(found[0], _paying(parts), found[1]) if found else None


def _paying(parts: list[Snapshot]) -> list[Snapshot]:
    """Those that ended well, since the job was first recorded."""
    recorded = set(with_graphs(Job.objects.filter(pk__in=[job.pk for part in parts for job in part.jobs])))
    first = next((at for at, part in enumerate(parts) if recorded.intersection(part.jobs)), 0)
    return [part for part in parts[first:] if not part.conclusion][-PAYING_RUNS:]


def _work_out(stream: Stream, parts: list[Snapshot], cold: dict[int, float]) -> tuple[IncludeCosts, float] | None:
    history = read_history(stream.repository, parts)
    if not (graph := latest_graph(history)):
        return None
    paying = [parts.index(part) for part in _paying(parts)]
    compiled = of_units(history, graph, CPU)[paying] > 0
    commits = {part.run.sha: part.run.changed_files for part in parts if part.run.changed_files is not None}
    prices = price_units(history, graph, cold)
    costs = include_costs(graph, prices, list(commits.values()), compiled.sum(axis=0) / max(len(paying), 1))
    edited = {header.name for header in costs.edited}
    calm = [(files := parts[at].run.changed_files) is not None and edited.isdisjoint(files) for at in paying]
    return costs, 1 - float(compiled[calm].mean()) if any(calm) else 0


def has_unrecorded_traces(runs: QuerySet[Run]) -> bool:
    """Whether some job of these runs has clang's traces, but no record of its includes."""
    jobs = Job.objects.filter(run__in=runs)
    recorded = with_graphs(jobs).values("job_name__stream")
    return jobs.filter(counts__has_key="header").exclude(job_name__stream__in=recorded).exists()
