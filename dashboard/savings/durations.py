"""A job's tests and their durations, with shards or without. Pages, downloads and savings all give this one plan."""

from collections.abc import Iterable
from itertools import islice

from dashboard.analysis.detectors.shards.plan import ShardPlan, UnshardedJob, plan_shards, read_unsharded_job
from dashboard.facts.snapshots import Snapshot, read_history, snapshots_of
from dashboard.findings.like_for_like import as_judged
from dashboard.savings.recent import READ_MEASUREMENTS, RECENT_RUNS, RecentRuns
from ingest.models import Job
from ingest.schema.kinds import Level, summed_level
from ingest.schema.node_ids import is_node_id, node_id

SAMPLED_NAMES = 20
SEARCHED_RUNS = 100  # for one that passed


def plan_of(job: RecentRuns, runs: list[Snapshot] | None = None) -> ShardPlan | UnshardedJob | None:
    """None unless a recent run timed its tests. `runs` are `planned_from(job)`, for a caller that has them."""
    if not (runs := runs or planned_from(job)):
        return None
    if any(len(run.jobs) > 1 for run in runs) and any(each.job_name.shard is not None for each in runs[-1].jobs):
        history = read_history(job.repository, runs)
        return plan_shards(history, as_judged(job.repository, history))
    alone = [run for run in runs if len(run.jobs) == 1]
    return read_unsharded_job(job.history_of("test", alone)) if alone else None


def planned_from(job: RecentRuns) -> list[Snapshot]:
    """The latest runs, failed ones too, and always the last that passed: only it is sure to name every test."""
    keys = list(dict.fromkeys(job.all_runs.reverse().values_list("key", flat=True)[:SEARCHED_RUNS]))
    runs = _detailed(job, keys[:RECENT_RUNS])
    latest = runs[-max(READ_MEASUREMENTS // max([1, *(run.size for run in runs)]), 2) :]
    if not runs or _passed(latest):
        return latest
    return _passed([*_detailed(job, keys[RECENT_RUNS:]), *runs])[-1:] + latest


def is_pytest(names: Iterable[str]) -> bool:
    """Whether pytest-split would know the tests by their ids."""
    return all(is_node_id(node_id(name)) for name in islice(names, SAMPLED_NAMES))


def _detailed(job: RecentRuns, keys: list[str]) -> list[Snapshot]:
    return [run for run in snapshots_of(job.stream, keys) if not run.thinned and any(map(_has_report, run.jobs))]


def _passed(runs: list[Snapshot]) -> list[Snapshot]:
    """Not the very latest, whose failing shards may be yet to arrive."""
    return [run for run in runs[:-1] if not run.conclusion and all(map(_has_report, run.jobs))]


def _has_report(job: Job) -> bool:
    return summed_level(job.counts) is Level.FINE
