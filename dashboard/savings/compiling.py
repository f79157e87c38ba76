"""How much of a job's wall time is compiling, and how much of that a cache would spare."""

import re
from dataclasses import dataclass
from statistics import fmean

import numpy as np
from django.db import models

from dashboard.analysis.detectors.builds.timelines import busy_time, compiled_units
from dashboard.analysis.detectors.caches.estimates import ASSUMED_HIT_SHARE, Estimate, compile_wall, hit_saves
from dashboard.analysis.model.changed_files import changed_in
from dashboard.analysis.model.history import History
from dashboard.facts.jobs import length
from dashboard.facts.snapshots import Snapshot
from dashboard.savings.recent import RecentRuns
from dashboard.savings.sums import Span, Sum
from dashboard.units import counted
from dashboard.wording.text import quote
from ingest.models import Job, Role

ASSUMED_SPAN = (0.5, 0.95)  # of a hit rate that nothing shows
SIBLING_JOBS = 200

_SOURCE = re.compile(r"\.(c|cc|cpp|cxx|cu|hip|m|mm)$", re.I)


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
    sum: Sum
    runner_sum: Sum | None
    runs: list[Snapshot]


def cache_gain(job: RecentRuns, cold: list[Snapshot]) -> CacheGain | None:
    """From runs that had no help from a cache."""
    points = [point for point, run in enumerate(job.detailed) if run in cold]
    runs = [job.detailed[point] for point in points]
    walls = [[compile_wall(job.history, p, at)[0] for at in range(len(job.detailed[p].jobs))] for p in points]
    if not any(map(any, walls)):
        return None
    share, source, span = _hit_share(job, points)
    saves = hit_saves(job.history, points[-1])

    def spared(seconds: float, words: str) -> Sum:
        return _of_a_hit(Sum.of(seconds, words).share(share, f"that a cache would serve, {source}", span), saves)

    if len(runs[-1].jobs) == 1:
        return CacheGain(spared(fmean(map(sum, walls)), "of compiling in a run"), None, runs)
    lengths = [np.array([length(shard) for shard in run.jobs]) for run in runs]
    slowest = [own[int(took.argmax())] for own, took in zip(walls, lengths, strict=True)]
    wait = spared(fmean(slowest), "of compiling in the slowest shard")
    gain = fmean(
        took.max() - (took - share * saves * np.array(own)).max() for own, took in zip(walls, lengths, strict=True)
    )
    if wait.value - gain >= 1:
        wait = wait.minus(wait.value - gain, "as another shard would then be the slowest")
    return CacheGain(wait, spared(fmean(map(sum, walls)), "of compiling in all shards"), runs)


def estimated_sum(estimate: Estimate) -> Sum:
    """The factors of a finding's estimate."""
    step = f"in the step {quote(estimate.step)}" if estimate.step else "of compiling"
    hits = "of today's misses that would hit, which is an assumption"
    least, most = map(estimate.gained, ASSUMED_SPAN)
    missed = Sum.of(estimate.compiling, f"{step} in a run").share(estimate.gained(), hits, (least, most))
    return _of_a_hit(missed, estimate.saves)


def _of_a_hit(served: Sum, saves: float) -> Sum:
    return served.share(saves, "of its time that a hit spares")


def _hit_share(job: RecentRuns, points: list[int]) -> tuple[float, str, Span | None]:
    """By the best evidence that there is."""
    if job.measures("unit"):
        shares = [share for point in points if (share := _untouched_share(job.history, point)) is not None]
        if len(shares) >= job.thresholds.min_runs:
            return fmean(shares), f"going by the files that its last {counted(len(shares), 'commit')} changed", None
    siblings = Job.objects.filter(job_name__repository=job.repository, run__role=Role.HISTORY, run__branch=job.branch)
    siblings = siblings.filter(counts__has_key="unit" if job.measures("unit") else "test", cache_hits__gt=0)
    latest = siblings.exclude(job_name__stream=job.stream).order_by("-started")[:SIBLING_JOBS]
    hits, misses = latest.aggregate(hits=models.Sum("cache_hits"), misses=models.Sum("cache_misses")).values()
    if hits and hits > (misses or 0):
        return hits / (hits + (misses or 0)), "as it does in this repository's other jobs", None
    return ASSUMED_HIT_SHARE, "which is an assumption", ASSUMED_SPAN


def _untouched_share(history: History, point: int) -> float | None:
    """Of a C or C++ build's wall time. Logs do not say who includes a header, so one counts as a whole rebuild."""
    changed, build = changed_in(history.points[point : point + 1]), read_build(history, point, 0)
    if not changed or not build or not build.wall or not any(name.endswith((".o", ".obj")) for name in build.names):
        return None
    if changed.far_reaching:
        return 0
    edited = {path.rpartition("/")[2] for path in changed.source if _SOURCE.search(path)}
    edited |= {name.rpartition(".")[0] for name in edited}  # io.o as well as io.cpp.o
    units = zip(build.names, build.seconds, strict=True)
    rebuilt = [seconds for name, seconds in units if name.rpartition("/")[2].rpartition(".")[0] in edited]
    return 1 - build.wall_of(rebuilt, build.work / build.wall) / build.wall
