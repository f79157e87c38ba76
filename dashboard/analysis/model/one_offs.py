"""Items that get a new name in every run, in a way that nothing could mask. Each would take a column for good."""

from collections.abc import Sequence

import numpy as np

from ingest.schema.catalogue import Ids
from ingest.schema.columns import Columns

LATEST_POINTS = 3  # these keep everything, so that what has just been added or has failed is still seen
MIN_ONE_OFFS = 5000  # fewer cost little


def without_one_offs(measured: Sequence[Sequence[Columns]], item_of: Ids) -> Sequence[Sequence[Columns]]:
    """Leaves out the items that only one old point has, if they outnumber the items of the latest points together."""
    if len(item_of) <= MIN_ONE_OFFS:
        return measured
    largest = max((sum(map(len, jobs)) for jobs in measured), default=0)
    allowed = max(MIN_ONE_OFFS, LATEST_POINTS * largest)
    if len(item_of) <= allowed:
        return measured
    points_with = np.zeros(len(item_of), np.int32)
    for jobs in measured:
        points_with[item_of[Columns.join(jobs).labels]] += 1  # a repeated index counts once
    if np.count_nonzero(points_with == 1) <= allowed:
        return measured
    recurs = points_with[item_of] > 1
    old = [[job.take(np.flatnonzero(recurs[job.labels])) for job in jobs] for jobs in measured[:-LATEST_POINTS]]
    return [*old, *measured[-LATEST_POINTS:]]
