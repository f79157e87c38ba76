"""How much of a job's wall time is compiling, and how much of that a cache would spare."""

import re
from dataclasses import dataclass
from statistics import fmean

import numpy as np
from django.db.models import Sum

from dashboard.analysis.detectors.builds.timelines import busy_time, compiled_units
from dashboard.analysis.model.changed_files import changed_in
from dashboard.analysis.model.history import History
from dashboard.facts.jobs import length
from dashboard.facts.snapshots import Snapshot
from dashboard.savings.recent import RecentRuns
from dashboard.units import counted, duration
from ingest.models import Job, Role

# Where nothing tells how much of its work a cache would serve. The evidence says that it is an assumption.
ASSUMED_HIT_SHARE = 0.8
# Of an item's compile time. A torch.compile hit still pays for tracing: real suites saved 77% and 93%.
UNIT_HIT_SAVES, TEST_HIT_SAVES = 0.95, 0.85
SIBLING_JOBS = 200

_SOURCE = re.compile(r"\.(c|cc|cpp|cxx|cu|hip|m|mm)$", re.I)
_SHARED = re.compile(r"\.(h|hh|hpp|hxx|cuh|inc|inl|ipp|tcc|in|cmake)$|(^|/)(cmakelists\.txt|meson\.build)$", re.I)


@dataclass(frozen=True)
class CompiledUnits:
    """The units that one job compiled. Links and generators are left out: no cache or core shortens them."""

    names: list[str]
    seconds: list[float]
    wall: float
    at_once: int | None  # None without start times

    @property
    def work(self) -> float:
        return sum(self.seconds)

    def wall_of(self, seconds: list[float], cores: float) -> float:
        return min(max([sum(seconds) / cores, *seconds]), self.wall)


def read_build(history: History, point: int, job: int) -> CompiledUnits | None:
    seconds, starts = history.cost()[point], history.number("start")[point]
    columns = np.flatnonzero(history.of_kind("unit") & (history.job[point] == job) & (seconds > 0))
    objects = compiled_units([history.names[column] for column in columns.tolist()])
    columns = columns[objects] if objects.any() else columns  # crates have no telling names
    if not len(columns):
        return None
    names, own = [history.names[column] for column in columns.tolist()], seconds[columns]
    if np.isnan(starts[columns]).any():
        return CompiledUnits(
            names, own.tolist(), min(float(own.sum()), history.points[point].jobs[job].seconds or 1e9), None
        )
    return CompiledUnits(names, own.tolist(), *busy_time(starts[columns], own))


@dataclass(frozen=True)
class CacheGain:
    seconds: float
    runner_seconds: float
    evidence: str


def cache_gain(job: RecentRuns, cold: list[Snapshot]) -> CacheGain | None:
    """From runs that had no help from a cache."""
    points = [point for point, run in enumerate(job.detailed) if run in cold]
    compiling = [_compile_walls(job, point) for point in points]
    if not any(map(any, compiling)):
        return None
    share, source = _hit_share(job, points)
    spared = share * (UNIT_HIT_SAVES if job.measures("unit") else TEST_HIT_SAVES)
    gains = []
    for point, walls in zip(points, compiling, strict=True):
        lengths = np.array([length(shard) for shard in job.detailed[point].jobs])
        gains.append(lengths.max() - (lengths - spared * np.minimum(walls, lengths)).max())
    evidence = (
        f"Compiling takes {duration(fmean(map(max, compiling)))} of a run. A cache would serve about {share:.0%} of"
        f" that, {source}. Restoring and saving it is not counted."
    )
    return CacheGain(fmean(gains), spared * fmean(map(sum, compiling)), evidence)


def _compile_walls(job: RecentRuns, point: int) -> list[float]:
    """For each shard. Tests that run side by side share their wall time out."""
    walls = []
    for index, shard in enumerate(job.detailed[point].jobs):
        if "unit" in shard.counts and (build := read_build(job.history, point, index)):
            walls.append(build.wall)
        else:
            compiling = shard.compile_seconds or 0
            walls.append(compiling * length(shard) / max(length(shard), shard.item_seconds or 0, compiling, 1e-9))
    return walls


def _hit_share(job: RecentRuns, points: list[int]) -> tuple[float, str]:
    """By the best evidence that there is."""
    if job.measures("unit"):
        shares = [share for point in points if (share := _untouched_share(job.history, point)) is not None]
        if len(shares) >= job.thresholds.min_runs:
            return fmean(shares), f"going by the files that its last {counted(len(shares), 'commit')} changed"
    siblings = Job.objects.filter(job_name__repository=job.repository, run__role=Role.HISTORY, run__branch=job.branch)
    siblings = siblings.filter(counts__has_key="unit" if job.measures("unit") else "test", cache_hits__gt=0)
    latest = siblings.exclude(job_name__stream=job.stream).order_by("-started")[:SIBLING_JOBS]
    hits, misses = latest.aggregate(hits=Sum("cache_hits"), misses=Sum("cache_misses")).values()
    if hits and hits > (misses or 0):
        return hits / (hits + (misses or 0)), "as it does in this repository's other jobs"
    return ASSUMED_HIT_SHARE, "which is an assumption: no run shows how much a commit changes"


def _untouched_share(history: History, point: int) -> float | None:
    """Of a C or C++ build's wall time. Logs do not say who includes a header, so one counts as a whole rebuild."""
    changed, build = changed_in(history.points[point : point + 1]), read_build(history, point, 0)
    if not changed or not build or not build.wall or not any(name.endswith((".o", ".obj")) for name in build.names):
        return None
    if any(map(_SHARED.search, changed.source)):
        return 0
    edited = {path.rpartition("/")[2] for path in changed.source if _SOURCE.search(path)}
    edited |= {name.rpartition(".")[0] for name in edited}  # io.o as well as io.cpp.o
    units = zip(build.names, build.seconds, strict=True)
    rebuilt = [seconds for name, seconds in units if name.rpartition("/")[2].rpartition(".")[0] in edited]
    return 1 - build.wall_of(rebuilt, build.work / build.wall) / build.wall
