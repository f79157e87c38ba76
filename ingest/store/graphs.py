"""A job's include graph. It is a block of its own, so it is backed up and thinned with the measurements."""

from collections.abc import Iterable, Iterator, Sequence

from django.db.models import Exists, OuterRef, QuerySet

from ingest.models import Block, Job
from ingest.schema.include_graph import IncludeGraph, joined

GRAPH_BLOCK = -1


def read_graph(job_ids: Iterable[int]) -> IncludeGraph | None:
    """Of one job, or of the shards of one run together."""
    blocks = Block.objects.filter(job_id__in=list(job_ids), number=GRAPH_BLOCK).order_by("job_id", "-source")
    return joined(IncludeGraph(bytes(data)) for data in blocks.values_list("data", flat=True))


def each_graph(job_ids: Sequence[int]) -> Iterator[IncludeGraph]:
    """Of the jobs that have one, in the order given. Each is fetched only when it is asked for."""
    having = set(Block.objects.filter(job_id__in=job_ids, number=GRAPH_BLOCK).values_list("job_id", flat=True))
    return (graph for job_id in job_ids if job_id in having and (graph := read_graph([job_id])))


def with_graphs(jobs: QuerySet[Job]) -> QuerySet[Job]:
    return jobs.filter(Exists(Block.objects.filter(job_id=OuterRef("pk"), number=GRAPH_BLOCK)))


def write_graphs(graphs: Iterable[tuple[Job, str, IncludeGraph]]) -> None:
    Block.objects.bulk_create(
        Block(job_id=job.pk, number=GRAPH_BLOCK, source=source, data=graph.packed) for job, source, graph in graphs
    )
