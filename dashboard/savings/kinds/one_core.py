"""A build that compiles one file at a time."""

from collections.abc import Iterator
from statistics import fmean

from dashboard.analysis.detectors.builds.timelines import compiled_units
from dashboard.facts.snapshots import Snapshot
from dashboard.models import Basis, Saving
from dashboard.savings.compiling import CompiledUnits, read_build
from dashboard.savings.edits import building_on_every_core
from dashboard.savings.leads import Lead
from dashboard.savings.lines import EVERY_CORE
from dashboard.savings.recent import RecentRuns, mean_wall
from dashboard.savings.runners import cores_of
from dashboard.savings.sums import Sum
from dashboard.units import counted

LEAST_UNITS = 6  # fewer may be a chain, in which each needs the one before
ASSUMED_CORES = (2, 4)  # those of GitHub's standard runners


def find(job: RecentRuns) -> Iterator[Lead]:
    if not job.measures("unit") or len(job.runs[-1].jobs) > 1:
        return
    builds = _builds(job)
    parallel = [index for index, (_, build) in enumerate(builds) if build.at_once != 1]
    serial = builds[max(parallel, default=-1) + 1 :]
    large = [build for _, build in serial if compiled_units(build.names).sum() >= LEAST_UNITS]
    known = cores_of(job.runs[-1].jobs[0].runner, public=not job.repository.private)
    cores = known or ASSUMED_CORES[0]
    if not large or cores < 2:
        return

    def wall_on(count: int) -> float:
        return fmean(build.wall_of(build.seconds, count) for _, build in serial)

    span = None if known else (wall_on(ASSUMED_CORES[1]), wall_on(cores))
    spread = f"on its runner's {cores} cores" if known else "on {} to {} cores, by assumption".format(*ASSUMED_CORES)
    yield Lead(
        title="Build on every core",
        evidence=f"In {counted(len(serial), 'build')}, no two of its {len(large[-1].names):,} files compiled at once.",
        advice="Remove any `-j1`, or job pool of one. If it is there for want of memory, try two at once first.",
        lines=f"- run: cmake --build build --parallel {EVERY_CORE}",
        edit=building_on_every_core,
        basis=Basis.AT_MOST if known else Basis.ESTIMATED,
        sum=Sum.of(fmean(build.wall for _, build in serial), "of compiling").minus(wall_on(cores), spread, span),
        runs=[run for run, _ in serial],
        before=mean_wall(run for run, _ in serial),
        since=serial[0][0].run.started if parallel else None,
    )


def since_taken(job: RecentRuns, saving: Saving) -> list[float]:
    parallel = [run for run, build in _builds(job) if (build.at_once or 1) > 1]
    return job.walls_since(saving, parallel.__contains__)


def _builds(job: RecentRuns) -> list[tuple[Snapshot, CompiledUnits]]:
    return [(run, build) for point, run in enumerate(job.detailed) if (build := read_build(job.history, point, 0))]
