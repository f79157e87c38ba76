"""When the bot writes. Imports no client and no statistics, since every process loads this."""

from collections.abc import Iterable, Mapping
from typing import Any

from django.db import transaction
from django.db.models import Q, QuerySet
from django.db.models.signals import post_save, pre_delete

from dashboard.models import BotMode, Finding, MissingPermission, Preferences, Publication
from dashboard.reports.report import LABEL
from dashboard.signals import pulls_judged, stream_judged
from ingest.models import Repository, Stream, Work
from ingest.schema.results import Json
from ingest.signals import merge_queued, pulls_stored
from ingest.work import Kind, Priority, Queue, enqueue, register

KIND, QUEUE_KIND, RELEASE_KIND, LABEL_KIND = "publish", "pass-merge-queue", "release", "read-label"
RECHECK_SECONDS = 180


def connect() -> None:
    register(Kind(KIND, "dashboard.bot.publishing.publish", Queue.PUBLISHING))
    register(Kind(QUEUE_KIND, "dashboard.bot.merge_queue.let_through", Queue.PUBLISHING))
    register(Kind(RELEASE_KIND, "dashboard.bot.releasing.release_deleted", Queue.PUBLISHING))
    register(Kind(LABEL_KIND, "dashboard.bot.label.read_label", Queue.PUBLISHING))
    register(Kind("republish", "dashboard.bot.scheduling.recheck", every_seconds=RECHECK_SECONDS))
    pulls_judged.connect(_on_judged)
    stream_judged.connect(_on_stream_judged)
    pulls_stored.connect(_on_pulls_stored)
    merge_queued.connect(request_queue_passes)
    post_save.connect(_on_preferences_saved, Preferences)
    post_save.connect(_on_finding_saved, Finding)
    pre_delete.connect(_on_repository_deleted, Repository)


def turn_on(repository: Repository) -> None:
    """Sets the bot to "always", and has every open pull request's comment checked against GitHub."""
    with transaction.atomic():
        repository.lock()
        repository.publications.update(comment_digest="")
        Preferences.objects.update_or_create(repository=repository, defaults={"bot": BotMode.ALWAYS})
        request_queue_passes(repository)


def is_on(repository: Repository) -> bool:
    """A gate sets its check even where comments are off."""
    preferences = Preferences.of(repository)
    return not repository.simulated and (preferences.bot != BotMode.OFF or preferences.gating)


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
    for repository in Repository.objects.filter(pk__in=MissingPermission.objects.values("repository")):
        # GitHub does not say when a permission is granted. One pull request tries, and the rest follow if it works.
        refused = _of_open_pulls(repository).filter(Q(check_digest="") | Q(comment_digest=""))
        _request(repository, (refused if is_on(repository) else _held(repository)).order_by("-pull")[:1])


def _of_open_pulls(repository: Repository) -> QuerySet[Publication]:
    return repository.publications.exclude(pull__in=repository.pulls.filter(open=False).values("number"))


def _held(repository: Repository) -> QuerySet[Publication]:
    return _of_open_pulls(repository).exclude(held_sha="")


def _request(repository: Repository, publications: Iterable[Publication]) -> None:
    """Even if the bot is off now."""
    for publication in publications:
        enqueue(KIND, f"{repository.pk}/{publication.pull}", repository, Priority.PUBLISH)


def _on_stream_judged(stream: Stream, **_: Any) -> None:
    """A report that was written in the midst of this analysis says that results are to come."""
    waiting = stream.repository.publications.exclude(waiting_sha="").filter(running=[])
    if numbers := list(waiting.values_list("pull", flat=True)):
        request_publishing(stream.repository, numbers)


def _on_repository_deleted(instance: Repository, **_: Any) -> None:
    for publication in _held(instance):
        payload = {"name": instance.name, "github_id": instance.github_id, "sha": publication.held_sha}
        enqueue(RELEASE_KIND, f"{instance.name} {publication.held_sha}"[-200:], None, Priority.PUBLISH, payload)


def is_label(label: Json) -> bool:
    return bool(label["name"].lower() == LABEL)


def _on_pulls_stored(repository: Repository, pulls: Mapping[int, Json], changed: set[int], **_: Any) -> None:
    """A label that is still there may have been taken off and set again, which only its events show."""
    known = set(repository.publications.filter(pull__in=pulls).exclude(label_at=None).values_list("pull", flat=True))
    labelled = {number for number, pull in pulls.items() if any(map(is_label, pull.get("labels") or ()))}
    removed = {number for number in known - labelled if pulls[number]["state"] == "open"}
    for number in sorted(removed | (labelled - known) | (labelled & changed)):
        enqueue(LABEL_KIND, f"{repository.pk}/{number}", repository, Priority.PUBLISH)


def _on_judged(repository: Repository, pulls: list[int], **_: Any) -> None:
    for publication in repository.publications.filter(pull__in=pulls).exclude(label_at=None):
        from dashboard.bot.label import accept

        accept(repository, publication.pull)
    request_publishing(repository, pulls)


def _on_preferences_saved(instance: Preferences, raw: bool, **_: Any) -> None:
    if raw:
        return
    refresh_all(instance.repository)
    _request(instance.repository, _held(instance.repository))


def _on_finding_saved(instance: Finding, update_fields: frozenset[str] | None, raw: bool, **_: Any) -> None:
    """Accepting or dismissing a finding lifts the gate."""
    if instance.pull and not raw and ("triage" in (update_fields or ())):
        request_publishing(instance.repository, [instance.pull])
