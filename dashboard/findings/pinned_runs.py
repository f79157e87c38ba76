"""The runs that stand for a pin in one stream."""

from django.db.models import QuerySet

from dashboard.findings.bases import history_up_to
from dashboard.models import Pin
from ingest.models import Role, Run

PINNED_RUNS = 60


def runs_for_pin(pin: Pin, runs: QuerySet[Run]) -> list[Run]:
    """Of a stream's `runs`: the pinned one, or the latest of its commit, or the nearest before; and what led to it."""
    history = runs.filter(role=Role.HISTORY, branch=pin.run.branch)
    pinned = runs.filter(pk=pin.run_id).first() or history.filter(sha=pin.run.sha).last()
    if pinned is None and pin.run.role == Role.HISTORY:
        pinned = history.filter(position__lte=pin.run.position).last()
    if pinned is None:
        return []
    if pinned.role != Role.HISTORY:
        return [pinned]
    return history_up_to(pinned, runs, PINNED_RUNS)
