"""A file that keeps a build's other cores idle: an open `bottleneck` finding."""

from collections.abc import Iterator

from dashboard.models import Basis, Saving
from dashboard.savings.leads import Lead
from dashboard.savings.lines import as_comment
from dashboard.savings.recent import RecentRuns, mean_wall
from dashboard.savings.sums import Sum
from dashboard.wording.text import quote
from ingest.schema.names import source_of


def find(job: RecentRuns) -> Iterator[Lead]:
    for finding in job.open_findings("bottleneck") if job.measures("unit") else ():
        runs = [run for run in job.runs if run.run.position >= finding.first_run.position]
        if not runs or not finding.items:
            continue
        file = quote(source_of(finding.items[0]["name"]).rpartition("/")[2])
        others = f" and {len(finding.items) - 1} more" if len(finding.items) > 1 else ""
        yield Lead(
            subject=finding.items[0]["name"],
            title=f"Split {file.removesuffix('.o').removesuffix('.obj')}{others}",
            evidence=finding.summary,
            advice=finding.advice,
            lines=_cmake_lines(file, finding.evidence.get("parts", 2)),
            basis=Basis.ESTIMATED,
            sum=Sum.cost_of(finding, "off a build that it holds up"),
            runs=runs,
            before=mean_wall(runs),
            finding=finding,
            since=finding.first_run.started,
        )


def since_taken(job: RecentRuns, saving: Saving) -> list[float]:
    return job.walls_since_finding(saving)


def _cmake_lines(file: str, parts: int) -> str:
    stem, _, extension = as_comment(file).removesuffix(".o").removesuffix(".obj").rpartition(".")
    if not stem or not (stem + extension).replace("_", "").replace("-", "").replace(".", "").isalnum():
        return ""  # a crate, or a name that CMake would read as code
    sources = " ".join(f"{stem}_{part}.{extension}" for part in range(parts))
    return f"# In CMakeLists.txt, in place of {stem}.{extension}:\n{sources}"
