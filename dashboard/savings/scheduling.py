"""Asks for savings to be worked out when their data changes. Imports no statistics, since every process loads this."""

from collections.abc import Collection
from typing import Any

from dashboard.signals import stream_judged
from ingest.models import Repository, Stream
from ingest.signals import streams_merged
from ingest.work import Kind, Priority, enqueue, register

FIND, PRICE = "find-savings", "price-savings"


def connect() -> None:
    register(Kind(FIND, "dashboard.savings.storing.find"))
    register(Kind(PRICE, "dashboard.savings.storing.price"))
    stream_judged.connect(_follow_analysis)
    streams_merged.connect(_hand_over)


def request_finding(stream: Stream) -> None:
    enqueue(FIND, str(stream.pk), stream.repository, Priority.BATCH, batch=True)


def request_pricing(repository: Repository) -> None:
    enqueue(PRICE, str(repository.pk), repository, Priority.BACKFILL, batch=True)


def is_pending(repository: Repository) -> bool:
    return repository.work.filter(kind__in=(FIND, PRICE), failed=False).exists()


def _follow_analysis(stream: Stream, branches: Collection[str], **_: Any) -> None:
    """A pull request's run changes only the prices, unless its job runs nowhere else."""
    repository = stream.repository
    if repository.default_branch in branches or not stream.job_names.filter(last_seen__isnull=False).exists():
        request_finding(stream)
    else:
        request_pricing(repository)


def _hand_over(old: Stream, new: Stream, **_: Any) -> None:
    """The older saving has the promise and any dismissal."""
    for kind, subject in old.savings.values_list("kind", "subject"):
        new.savings.filter(kind=kind, subject=subject).delete()
    old.savings.update(stream=new)
