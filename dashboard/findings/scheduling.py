"""Asks for analysis of whatever lags. Imports no statistics, since every process loads this."""

from typing import Any

from django.db import transaction
from django.db.models import Min
from django.db.models.signals import post_save

from dashboard.models import Finding, Pin
from dashboard.models.cold_costs import ColdCosts
from ingest.arrange.sightings import refresh_sightings
from ingest.arrange.stage import request_arranging
from ingest.models import Change, PullRequest, Repository, Stream
from ingest.signals import arranged, branch_renamed, streams_merged
from ingest.work import Kind, Priority, enqueue, register


def connect() -> None:
    register(Kind("analyse", "dashboard.findings.streams.analyse"))
    register(Kind("weigh", "dashboard.findings.verdicts.weigh_pulls"))
    arranged.connect(_analyse_changed_streams)
    streams_merged.connect(_hand_over)
    branch_renamed.connect(_follow_branch)
    post_save.connect(_follow_pull, PullRequest)


def reanalyse(repository: Repository) -> None:
    """Has everything judged again, as after a change of thresholds, pins, counterparts or default branch."""
    with transaction.atomic():
        repository.lock()
        refresh_sightings(repository)
        names = repository.job_names.values("stream_id").annotate(any_name=Min("pk")).values_list("any_name", flat=True)
        Change.objects.bulk_create(Change(job_name_id=pk) for pk in names)
        request_arranging(repository)


def request_analysis(repository: Repository, stream_id: int, *, live: bool) -> None:
    enqueue("analyse", str(stream_id), repository, Priority.ANALYSE if live else Priority.BATCH, batch=not live)


def request_weighing(repository: Repository, *, live: bool) -> None:
    """It comes after the analysis of the other jobs that are waiting, and so is mostly done once."""
    enqueue("weigh", str(repository.pk), repository, Priority.WEIGH if live else Priority.BATCH_WEIGH)


def _analyse_changed_streams(repository: Repository, **_: Any) -> None:
    lagging = Change.objects.filter(job_name__repository=repository).values_list("job_name__stream_id", "live")
    for stream_id, live in sorted(lagging.distinct()):
        request_analysis(repository, stream_id, live=live)


def _hand_over(old: Stream, new: Stream, **_: Any) -> None:
    Finding.objects.filter(stream=old).update(stream=new)
    Pin.objects.filter(stream=old).update(stream=new)


def _follow_branch(repository: Repository, old: str, new: str, **_: Any) -> None:
    repository.findings.filter(branch=old).update(branch=new)
    repository.pins.filter(branch=old).update(branch=new)
    ColdCosts.objects.filter(stream__repository=repository, branch=old).delete()
    reanalyse(repository)


def _follow_pull(instance: PullRequest, **_: Any) -> None:
    """A pull request's findings last for as long as it is open."""
    findings = Finding.objects.filter(repository_id=instance.repository_id, pull=instance.number)
    findings.filter(over=instance.open).update(over=not instance.open)
