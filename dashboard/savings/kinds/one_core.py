"""A build that compiles one file at a time."""

import re
from collections.abc import Iterator
from statistics import fmean

from dashboard.analysis.detectors.builds.timelines import compiled_units
from dashboard.facts.snapshots import Snapshot
from dashboard.models import Basis, Saving
from dashboard.savings.compiling import CompiledUnits, read_build
from dashboard.savings.leads import Lead
from dashboard.savings.recent import RecentRuns, mean_wall
from dashboard.units import counted, duration

LEAST_UNITS = 6  # fewer may be a chain, in which each needs the one before

_STATED_CORES = re.compile(r"(\d+)[-_ ]?(?:cores?|vcpus?|cpus?)\b|\bcpu=(\d+)", re.I)
_STANDARD = re.compile(r"(ubuntu|windows|macos)-(latest|[\d.]+)(-arm)?")


def find(job: RecentRuns) -> Iterator[Lead]:
    if not job.measures("unit") or len(job.runs[-1].jobs) > 1:
        return
    builds = _builds(job)
    parallel = [index for index, (_, build) in enumerate(builds) if build.at_once != 1]
    serial = builds[max(parallel, default=-1) + 1 :]
    large = [build for _, build in serial if compiled_units(build.names).sum() >= LEAST_UNITS]
    cores, known = _cores(job.runs[-1].jobs[0].runner, public=not job.repository.private)
    if not large or cores < 2:
        return
    seconds = fmean(build.wall - build.wall_of(build.seconds, cores) for _, build in serial)
    runner = f"Its runner has {cores} cores." if known else "Its runner's cores are not known, so this counts on 2."
    yield Lead(
        title="Build on every core",
        evidence=(
            f"In {counted(len(serial), 'build')}, no two of its {len(large[-1].names):,} files compiled at once, which"
            f" takes {duration(fmean(build.wall for _, build in serial))}. {runner}"
        ),
        advice="Remove any `-j1`, or job pool of one. If it is there for want of memory, try two at once first.",
        lines='- run: cmake --build build --parallel "$(getconf _NPROCESSORS_ONLN)"',
        basis=Basis.AT_MOST if known else Basis.ESTIMATED,
        seconds=seconds,
        runner_seconds=seconds,
        before=mean_wall(run for run, _ in serial),
        since=serial[0][0].run.started if parallel else None,
    )


def since_taken(job: RecentRuns, saving: Saving) -> list[float]:
    parallel = [run for run, build in _builds(job) if (build.at_once or 1) > 1]
    return job.walls_since(saving, parallel.__contains__)


def _builds(job: RecentRuns) -> list[tuple[Snapshot, CompiledUnits]]:
    return [(run, build) for point, run in enumerate(job.detailed) if (build := read_build(job.history, point, 0))]


def _cores(runner: str, *, public: bool) -> tuple[int, bool]:
    """And whether the labels tell. GitHub's standard runners have more for public repositories."""
    if stated := _STATED_CORES.search(runner):
        return int(stated[1] or stated[2]), True
    if standard := _STANDARD.fullmatch(runner):
        return (3 if standard[1] == "macos" else 4 if public else 2), True
    return (1, True) if runner == "ubuntu-slim" else (2, False)
