"""When the bot writes. Imports no client and no statistics, since every process loads this."""

from collections.abc import Iterable
from typing import Any

from django.db import transaction
from django.db.models.signals import post_save

from dashboard.models import BotMode, Finding, Preferences, Publication
from dashboard.signals import pull_judged
from ingest.models import Repository, Work
from ingest.signals import merge_queued
from ingest.work import Kind, Priority, Queue, enqueue, register

KIND, QUEUE_KIND = "publish", "pass-merge-queue"
RECHECK_SECONDS = 180


def connect() -> None:
    register(Kind(KIND, "dashboard.bot.publishing.publish", Queue.PUBLISHING))
    register(Kind(QUEUE_KIND, "dashboard.bot.merge_queue.let_through", Queue.PUBLISHING))
    register(Kind("republish", "dashboard.bot.scheduling.recheck", every_seconds=RECHECK_SECONDS))
    pull_judged.connect(_on_judged)
    merge_queued.connect(request_queue_passes)
    post_save.connect(_on_preferences_saved, Preferences)
    post_save.connect(_on_finding_saved, Finding)


def turn_on(repository: Repository) -> None:
    """Sets the bot to "always", and has every open pull request's comment checked against GitHub."""
    with transaction.atomic():
        repository.lock()
        repository.publications.update(comment_digest="")
        Preferences.objects.update_or_create(repository=repository, defaults={"bot": BotMode.ALWAYS})
        request_queue_passes(repository)


def is_on(repository: Repository) -> bool:
    return not repository.simulated and Preferences.of(repository).bot != BotMode.OFF


def request_publishing(repository: Repository, numbers: Iterable[int]) -> None:
    """A closed pull request is left alone, unless its report still says that results are to come."""
    if not is_on(repository):
        return
    wanted = set(numbers)
    waiting = repository.publications.exclude(waiting_sha="").values("pull")
    closed = repository.pulls.filter(number__in=wanted, open=False).exclude(number__in=waiting)
    for number in sorted(wanted - set(closed.values_list("number", flat=True))):
        enqueue(KIND, f"{repository.pk}/{number}", repository, Priority.PUBLISH)


def request_queue_passes(repository: Repository, **_: Any) -> None:
    if is_on(repository):
        enqueue(QUEUE_KIND, str(repository.pk), repository, Priority.PUBLISH)


def refresh_all(repository: Repository) -> None:
    request_publishing(repository, repository.comparisons.values_list("pull", flat=True).distinct())


def recheck(work: Work | None = None) -> None:
    """A job that a report waits for may end without any result, and then nothing else would ask for the edit."""
    for publication in Publication.objects.exclude(waiting_sha="").select_related("repository"):
        request_publishing(publication.repository, [publication.pull])
    for preferences in Preferences.objects.select_related("repository"):
        if preferences.gating:  # Its merge queue may run no workflow, and send no webhook.
            request_queue_passes(preferences.repository)


def _on_judged(repository: Repository, pull: int, **_: Any) -> None:
    request_publishing(repository, [pull])


def _on_preferences_saved(instance: Preferences, raw: bool, **_: Any) -> None:
    if raw:
        return
    repository = instance.repository
    refresh_all(repository)
    closed = repository.pulls.filter(open=False).values("number")
    for held in repository.publications.exclude(held_sha="").exclude(pull__in=closed):  # even if the bot is off now
        enqueue(KIND, f"{repository.pk}/{held.pull}", repository, Priority.PUBLISH)


def _on_finding_saved(instance: Finding, update_fields: frozenset[str] | None, raw: bool, **_: Any) -> None:
    """Accepting or dismissing a finding lifts the gate."""
    if instance.pull and not raw and ("triage" in (update_fields or ())):
        request_publishing(instance.repository, [instance.pull])
