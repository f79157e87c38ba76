"""Which branches and pull requests a stream's changes reach."""

from datetime import datetime, timedelta

from django.db.models import Max, Q, QuerySet

from dashboard.findings.backlog import BEGINNING, Backlog
from dashboard.findings.pull_runs import PEER_PULLS
from dashboard.findings.stand_ins import could_stand_in
from dashboard.loading import runs_of
from dashboard.models import PullComparison
from ingest.arrange.grouping import stem
from ingest.models import Role, Stream

# A base commit's ancestor may start this long after the pull request did, and still become its baseline.
LATE_START = timedelta(days=1)


def widen(stream: Stream, backlog: Backlog) -> None:
    """Adds to `backlog` all that its changes reach within the stream."""
    runs = runs_of(stream).order_by()
    if backlog.everything:
        branches = {*runs.filter(role=Role.HISTORY).values_list("branch", flat=True).distinct()}
        for branch in branches | {*stream.findings.filter(pull=None).values_list("branch", flat=True)}:
            backlog.note_branch(branch, BEGINNING, live=False)
        for rows in (runs.filter(role=Role.PULL), stream.comparisons.all(), stream.findings.all()):
            backlog.pulls.update(pull for pull in rows.values_list("pull", flat=True) if pull is not None)
    backlog.pulls.update(_based_on_changes(stream, backlog, stream.comparisons.all()).values_list("pull", flat=True))
    backlog.pulls.update(_learning_from(stream, backlog.new_pull_runs))
    parents = backlog.pulls
    while parents := _stacked_on(stream, parents) - backlog.pulls:
        backlog.pulls |= parents


def newest_first(stream: Stream, pulls: set[int]) -> list[int]:
    if len(pulls) < 2:
        return list(pulls)
    rows = runs_of(stream).filter(role=Role.PULL).order_by().values_list("pull").annotate(Max("position"))
    latest = dict(rows)
    return sorted(pulls, key=lambda pull: (latest.get(pull, BEGINNING), pull), reverse=True)


def elsewhere(stream: Stream, backlog: Backlog) -> list[PullComparison]:
    """The comparisons of other streams for which this one stands in, or now might."""
    others = PullComparison.objects.filter(repository_id=stream.repository_id).exclude(stream=stream)
    without = Q(base_run=None) & (Q(stream__name__startswith=stem(stream.name)) | Q(stream__counterpart=stream))
    others = others.filter(Q(base_stream=stream) | without).select_related("stream").only("pull", "stream")
    reached = [*_based_on_changes(stream, backlog, others), *others.filter(pull__in=backlog.pulls_with_new_runs)]
    return [comparison for comparison in reached if could_stand_in(stream, comparison.stream)]


def _based_on_changes(
    stream: Stream, backlog: Backlog, comparisons: QuerySet[PullComparison]
) -> QuerySet[PullComparison]:
    if not backlog.branches:
        return comparisons.none()
    since = min(branch.since for branch in backlog.branches.values())
    changed = runs_of(stream).filter(role=Role.HISTORY, position__gte=since).order_by().values("sha")
    unsettled = Q(exact_base=False, head_run__position__gte=since - LATE_START) | Q(head_run__base_sha__in=changed)
    return comparisons.filter(Q(base_run__position__gte=since) | Q(pin__run__position__gte=since) | unsettled)


def _learning_from(stream: Stream, positions: list[datetime]) -> list[int]:
    """The pull requests that started after these runs and were judged without them."""
    if not positions:
        return []
    judged = stream.comparisons.order_by("head_run__position").values_list("pull", flat=True)
    among = judged.filter(head_run__position__gt=min(positions), head_run__position__lte=max(positions))
    return [*among, *judged.filter(head_run__position__gt=max(positions))[:PEER_PULLS]]


def _stacked_on(stream: Stream, parents: set[int]) -> set[int]:
    if not parents:
        return set()
    runs = runs_of(stream).filter(role=Role.PULL, pull__in=parents).order_by()
    branches = runs.filter(fork=False).exclude(branch=stream.repository.default_branch).values("branch")
    on_top = Q(parent_pull__in=parents) | Q(head_run__base_sha__in=runs.values("sha")) | Q(base_branch__in=branches)
    return set(stream.comparisons.filter(on_top).values_list("pull", flat=True))
