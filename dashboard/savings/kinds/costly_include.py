"""An #include that brings much into the build that nothing else does."""

from collections.abc import Iterator
from dataclasses import replace

from dashboard.models import Basis, Saving
from dashboard.savings.includes import in_a_run, includes_of, lead_of, walls_since_graph
from dashboard.savings.leads import Lead
from dashboard.savings.recent import RecentRuns
from dashboard.wording import includes as wording
from ingest.schema.include_graph import IncludeGraph

MOST_OPEN = 3  # the Headers page has the others


def find(job: RecentRuns) -> Iterator[Lead]:
    """Only the compiler knows whether a line is needed, so one that was dismissed makes room for the next."""
    if not (found := includes_of(job)):
        return
    dismissed = set(job.stream.savings.exclude(dismissed_at=None).values_list("subject", flat=True))
    room = MOST_OPEN
    for line in sorted(found.costs.cuts, key=lambda line: -line.paid_seconds):
        if not room or not line.paid_seconds:
            return
        subject = f"{line.file} → {line.header}"
        room -= subject not in dismissed
        lead = lead_of(job, found, wording.cut(line), in_a_run(line.seconds, line.paid_seconds), Basis.ESTIMATED)
        yield replace(lead, subject=subject, facts={"file": line.file, "line": line.line, "header": line.header})


def since_taken(job: RecentRuns, saving: Saving) -> list[float]:
    def lacks_it(graph: IncludeGraph) -> bool:
        included = dict(zip(graph.files, graph.edges, strict=True)).get(saving.facts["file"])
        return included is not None and saving.facts["header"] not in map(graph.files.__getitem__, included)

    return walls_since_graph(job, saving, lacks_it)
