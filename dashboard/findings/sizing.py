from collections import Counter
from collections.abc import Iterable

from dashboard.analysis.windows import Tiling, tiling_for
from ingest.models import Job, Run, Stream

SAMPLED_RUNS = 10


def tiling_of(stream: Stream, latest: Iterable[Run]) -> Tiling:
    """By the largest of a few runs, since one may be a subset or still incomplete."""
    sizes: Counter[int] = Counter()
    jobs = Job.objects.filter(run__in=[run.id for run in latest], job_name__stream=stream.id)
    for run_id, counts in jobs.values_list("run_id", "counts"):
        sizes[run_id] += sum(counts.values())
    return tiling_for(max(sizes.values(), default=0))
