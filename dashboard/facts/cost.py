"""What anything costs a week: its seconds in a run, times the runs a week that pay for it."""

from collections.abc import Iterable
from datetime import timedelta

from django.db.models import Count, DateTimeField, ExpressionWrapper, Max, Min, Q, QuerySet, Subquery
from django.utils import timezone

from ingest.models import Job, JobName, Repository, Role, Run
from ingest.schema.records import CLOCK_SLACK

WEEK = timedelta(days=7)
RATE_PERIOD = timedelta(days=15)  # so that a weekly job has run at least twice


def paying_runs(repository: Repository, branch: str | None = None) -> QuerySet[Run]:
    """A branch's runs of the `RATE_PERIOD` up to its latest. On the default branch, pull requests pay too."""
    paying = Q(role=Role.HISTORY, branch=branch or repository.default_branch)
    if branch in (None, repository.default_branch):
        paying |= Q(role=Role.PULL)
    runs = repository.runs.filter(paying, position__lte=timezone.now() + CLOCK_SLACK)
    latest = Subquery(runs.order_by("-position").values("position")[:1])
    return runs.filter(position__gte=ExpressionWrapper(latest - RATE_PERIOD, DateTimeField()))


def runs_per_week(wanted: Iterable[tuple[QuerySet[Run], Q]]) -> dict[int, float]:
    """By stream, in one query, from `paying_runs` and the job names wanted. A cancelled run does not pay in full."""
    one_shard = Q(shard=None) | Q(shard__lte=1)
    if not (jobs := [Q(run__in=runs, job_name__in=JobName.objects.filter(one_shard, names)) for runs, names in wanted]):
        return {}
    by_stream = Job.objects.filter(Q(*jobs, _connector=Q.OR), ~Q(conclusion="cancelled")).values_list(
        "job_name__stream"
    )
    spans = by_stream.annotate(Count("run", distinct=True), Min("started"), Max("started"))
    return {stream: weekly_rate(count, last - first) for stream, count, first, last in spans}


def weekly_rate(count: int, span: timedelta) -> float:
    """`span` reaches from the first to the last of them. A burst within one day is not taken to go on all week."""
    return max(count - 1, 1) * (WEEK / max(span, timedelta(days=1) if count > 1 else WEEK))


def weekly_cost(seconds_lost: float | None, paid_share: float, rate: float | None) -> float | None:
    return None if seconds_lost is None or not rate else seconds_lost * paid_share * rate
