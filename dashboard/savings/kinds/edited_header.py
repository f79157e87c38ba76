"""A header that is often edited, and that many units read, so that the cache cannot serve them."""

from collections.abc import Iterator
from dataclasses import replace

from dashboard.analysis.includes.graphs import readers_of
from dashboard.analysis.stats.amounts import LISTED_SHARE
from dashboard.models import Basis, Saving
from dashboard.savings.includes import includes_of, lead_of, walls_since_graph
from dashboard.savings.leads import Lead
from dashboard.savings.recent import RecentRuns
from dashboard.savings.sums import Sum
from dashboard.wording import includes as wording
from ingest.schema.include_graph import IncludeGraph

LEAST_EDITS, LEAST_UNITS = 2, 3
MOST_LISTED = 3
TAKEN_SHARE = 0.5  # of its readers are left


def find(job: RecentRuns) -> Iterator[Lead]:
    if not (found := includes_of(job)):
        return
    costs = found.costs
    often = [header for header in costs.edited if (header.edits or 0) >= LEAST_EDITS and header.units >= LEAST_UNITS]
    for header in often[:MOST_LISTED]:
        ways = (line for line in costs.cuts if line.header == header.name)
        way = max(ways, key=lambda line: line.units, default=None)
        cpu = Sum.of(header.rebuild_seconds or 0, "of CPU time that an edit rebuilds")
        cpu = cpu.share((header.edits or 0) / costs.commits, "of commits edit it")
        cpu = cpu.share(found.spared_share, "of the units are not compiled after other commits")
        lead = lead_of(job, found, wording.edited(header, costs.commits, way), cpu, Basis.AT_MOST)
        facts = {"header": header.name, "readers": header.units, "units": costs.units}
        yield replace(lead, subject=header.name, facts=facts)


def since_taken(job: RecentRuns, saving: Saving) -> list[float]:
    def has_fewer_readers(graph: IncludeGraph) -> bool:
        readers = readers_of(graph, graph.files.index(saving.subject)) if saving.subject in graph.files else 0
        is_whole = len(graph.sources) >= LISTED_SHARE * saving.facts["units"]
        return bool(is_whole and readers <= TAKEN_SHARE * saving.facts["readers"])

    return walls_since_graph(job, saving, has_fewer_readers)
