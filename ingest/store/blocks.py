"""A job's measurements, to and from blocks."""

from collections.abc import Container, Iterable, Iterator

import numpy as np

from ingest.models import Block, Job, Repository
from ingest.schema.catalogue import Ids
from ingest.schema.columns import Columns
from ingest.store.encoding import SPAN, decode_block, encode_block
from ingest.store.graphs import GRAPH_BLOCK

_JOBS_PER_QUERY = 500


def read_columns(
    job_ids: Iterable[int], labels: Ids | None = None, source: str | None = None, fields: Container[str] | None = None
) -> dict[int, Columns]:
    """Each job's measurements, or only those with these labels, or only these numbers. A thinned job has none."""
    return dict(each_columns(job_ids, labels, source, fields))


def each_columns(
    job_ids: Iterable[int], labels: Ids | None = None, source: str | None = None, fields: Container[str] | None = None
) -> Iterator[tuple[int, Columns]]:
    """The same, unpacking one job at a time."""
    blocks = Block.objects.exclude(number=GRAPH_BLOCK).filter(**({"source": source} if source else {}))
    wanted = None
    if labels is not None:
        blocks = blocks.filter(number__in=np.unique(labels // SPAN).tolist())
        wanted = np.zeros((int(labels.max(initial=0)) // SPAN + 1) * SPAN, np.bool_)
        wanted[labels] = True
    ids = list(dict.fromkeys(job_ids))
    for first in range(0, len(ids), _JOBS_PER_QUERY):
        packed: dict[int, list[bytes]] = {job_id: [] for job_id in ids[first : first + _JOBS_PER_QUERY]}
        batch = blocks.filter(job_id__in=list(packed)).order_by("job_id", "number", "source")
        for job_id, data in batch.values_list("job_id", "data"):
            packed[job_id].append(bytes(data))
        for job_id in list(packed):
            yield job_id, Columns.join([decode_block(data, wanted, fields) for data in packed.pop(job_id)])


def write_columns(measured: Iterable[tuple[Job, str, Columns]]) -> None:
    """Adds what one source measured in each job. Its earlier blocks must be gone."""
    Block.objects.bulk_create(block for job, source, columns in measured for block in _blocks(job, source, columns))


def _blocks(job: Job, source: str, columns: Columns) -> Iterator[Block]:
    order = columns.labels.argsort(kind="stable")
    numbers = columns.labels[order] // SPAN
    for number in np.bincount(numbers).nonzero()[0].tolist():
        data = encode_block(columns.take(order[numbers == number]))
        yield Block(job_id=job.pk, number=number, source=source, data=data)


def drop_messages(repository: Repository) -> None:
    """Removes why each test failed, from all that is stored."""
    blocks = Block.objects.filter(job__run__repository=repository).exclude(number=GRAPH_BLOCK)
    for pk, data in blocks.values_list("pk", "data").iterator(100):
        columns = decode_block(bytes(data))
        if failed := [details for details in columns.details.values() if "message" in details]:
            for details in failed:
                del details["message"]
            Block.objects.filter(pk=pk).update(data=encode_block(columns))


def thin_jobs(job_ids: list[int]) -> None:
    """Removes their measurements. Their totals stay."""
    Block.objects.filter(job_id__in=job_ids).delete()
    Job.objects.filter(pk__in=job_ids).update(thinned=True)
