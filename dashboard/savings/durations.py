"""A job's tests and their durations, whether or not it has shards yet."""

from collections.abc import Iterable
from itertools import islice

from dashboard.analysis.detectors.shards.plan import ShardPlan, UnshardedJob, plan_shards, read_unsharded_job
from dashboard.analysis.timings.fit import fit_timings
from dashboard.savings.recent import RecentRuns
from ingest.schema.node_ids import is_node_id, node_id

SAMPLED_NAMES = 20


def plan_of(job: RecentRuns) -> ShardPlan | UnshardedJob | None:
    """None unless a recent run finished and timed its tests."""
    if not job.runs or not job.measures("test"):
        return None
    if len(job.runs[-1].jobs) > 1:
        return plan_shards(job.history, fit_timings(job.history, job.thresholds))
    alone = [point for point, run in enumerate(job.detailed) if len(run.jobs) == 1]
    return read_unsharded_job(job.history.take_points(alone))


def is_pytest(names: Iterable[str]) -> bool:
    """Whether pytest-split would know the tests by their ids."""
    return all(is_node_id(node_id(name)) for name in islice(names, SAMPLED_NAMES))
