"""A job's measurements, to and from blocks."""

from collections.abc import Iterable
from itertools import pairwise

import numpy as np

from ingest.catalogue import Ids
from ingest.columns import Columns
from ingest.models import Block, Job
from ingest.store.encoding import SPAN, decode_block, encode_block

_JOBS_PER_QUERY = 500


def read_columns(job_ids: Iterable[int], labels: Ids | None = None, source: str | None = None) -> dict[int, Columns]:
    """Each job's measurements, or only those with these labels. A thinned job has none."""
    parts: dict[int, list[Columns]] = {job_id: [] for job_id in job_ids}
    blocks = Block.objects.filter(source=source) if source else Block.objects.all()
    if labels is not None:
        blocks = blocks.filter(number__in=np.unique(labels // SPAN).tolist())
        wanted = np.zeros((int(labels.max(initial=0)) // SPAN + 1) * SPAN, np.bool_)
        wanted[labels] = True
    ids = list(parts)
    for first in range(0, len(ids), _JOBS_PER_QUERY):
        batch = blocks.filter(job_id__in=ids[first : first + _JOBS_PER_QUERY]).order_by("job_id", "number", "source")
        for job_id, data in batch.values_list("job_id", "data"):
            columns = decode_block(bytes(data))
            parts[job_id].append(columns if labels is None else columns.take(np.flatnonzero(wanted[columns.labels])))
    return {job_id: Columns.join(parts.pop(job_id)) for job_id in ids}


def write_columns(job: Job, source: str, columns: Columns) -> None:
    """Adds what one source measured. Its earlier blocks must be gone."""
    if not len(columns):
        return
    order = np.argsort(columns.labels, kind="stable")
    numbers = columns.labels[order] // SPAN
    edges = [0, *(np.flatnonzero(np.diff(numbers)) + 1).tolist(), len(order)]
    Block.objects.bulk_create(
        Block(job=job, number=int(numbers[first]), source=source, data=encode_block(columns.take(order[first:end])))
        for first, end in pairwise(edges)
    )
