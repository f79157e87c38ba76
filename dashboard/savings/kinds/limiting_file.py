"""A file that keeps a build's other cores idle: an open `bottleneck` finding, over all of the job's recent builds."""

from collections.abc import Iterator
from statistics import fmean

import numpy as np

from dashboard.analysis.detectors.builds.timelines import find_limits
from dashboard.models import Basis, Finding, Saving
from dashboard.savings.leads import Lead
from dashboard.savings.lines import as_comment
from dashboard.savings.recent import RecentRuns, mean_wall
from dashboard.units import counted
from dashboard.wording.text import quote
from ingest.schema.names import source_of


def find(job: RecentRuns) -> Iterator[Lead]:
    for finding in job.open_findings("bottleneck") if job.measures("unit") else ():
        points = [point for point, run in enumerate(job.detailed) if run.run.position >= finding.first_run.position]
        if not points or not finding.items:
            continue
        gains = _gains(job, finding, points)
        held, file = np.count_nonzero(gains), quote(source_of(finding.items[0]["name"]).rpartition("/")[2])
        others = f" and {len(finding.items) - 1} more" if len(finding.items) > 1 else ""
        how_often = f" It held up {held} of the last {counted(len(gains), 'build')}." if held < len(gains) else ""
        yield Lead(
            subject=finding.items[0]["name"],
            title=f"Split {file.removesuffix('.o').removesuffix('.obj')}{others}",
            evidence=finding.summary + how_often,
            advice=finding.advice,
            lines=_cmake_lines(file, finding.evidence.get("parts", 2)),
            basis=Basis.ESTIMATED,
            seconds=fmean(gains),
            runner_seconds=fmean(gains),
            before=mean_wall(job.detailed[point] for point in points),
            finding=finding,
            since=finding.first_run.started,
        )


def since_taken(job: RecentRuns, saving: Saving) -> list[float]:
    return job.walls_since_finding(saving)


def _gains(job: RecentRuns, finding: Finding, points: list[int]) -> list[float]:
    """The finding prices a build that compiles the file. One that takes it from the cache gains nothing."""
    history = job.history.take_points(points).take_items(np.flatnonzero(job.history.of_kind("unit")).tolist())
    named = np.isin(history.items, [change["item"] for change in finding.items])
    its_shard = history.job == history.job[:, named].max(axis=1, initial=-1)[:, None]
    limits = find_limits(history.names, history.number("start"), np.where(its_shard, history.cost(), 0), job.thresholds)
    return [limit.saving if limit and named[limit.units].any() else 0 for limit in limits]


def _cmake_lines(file: str, parts: int) -> str:
    stem, _, extension = as_comment(file).removesuffix(".o").removesuffix(".obj").rpartition(".")
    if not stem or not (stem + extension).replace("_", "").replace("-", "").replace(".", "").isalnum():
        return ""  # a crate, or a name that CMake would read as code
    sources = " ".join(f"{stem}_{part}.{extension}" for part in range(parts))
    return f"# In CMakeLists.txt, in place of {stem}.{extension}:\n{sources}"
