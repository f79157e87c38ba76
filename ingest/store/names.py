"""Keeps each catalogue in the database, and a copy in memory. It only grows, so a copy never goes wrong."""

import threading
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import lru_cache
from uuid import UUID

from django.db import transaction

from ingest.models import NamePage, Repository
from ingest.schema.catalogue import Catalogue, Ids
from ingest.schema.results import Measurement
from ingest.store.encoding import SPAN, encode_page, extend_from_page


@dataclass
class _Copy:
    catalogue: Catalogue = field(default_factory=Catalogue)
    lock: threading.Lock = field(default_factory=threading.Lock)

    def refreshed(self, repository: Repository) -> Catalogue:
        pages = repository.name_pages.filter(end__gt=len(self.catalogue)).order_by("number")
        for number, data in pages.values_list("number", "data"):
            extend_from_page(self.catalogue, number, bytes(data))
        return self.catalogue


@lru_cache(maxsize=16)
def _copy_of(uid: UUID) -> _Copy:
    return _Copy()


def load_catalogue(repository: Repository) -> Catalogue:
    """Call it after reading measurements, so that it has all of their labels. Do not change it."""
    copy = _copy_of(repository.uid)
    with copy.lock:
        return copy.refreshed(repository)


def assign_labels(repository: Repository, measurements: Sequence[Measurement]) -> Ids:
    """New names are committed at once, so that no other thread can use a label that is later rolled back."""
    copy = _copy_of(repository.uid)
    with copy.lock:
        labels = copy.refreshed(repository).find(measurements)
    if (labels >= 0).all():
        return labels
    with ExitStack() as until_committed:
        try:
            with transaction.atomic(durable=True):
                repository.lock()
                until_committed.enter_context(copy.lock)
                return _append(repository, copy.refreshed(repository), measurements)
        except BaseException:
            copy.catalogue = Catalogue()
            raise


def _append(repository: Repository, catalogue: Catalogue, measurements: Sequence[Measurement]) -> Ids:
    known = len(catalogue)
    labels = catalogue.add(measurements)
    numbers = range(known // SPAN, (len(catalogue) - 1) // SPAN + 1)
    NamePage.objects.bulk_create(
        [
            NamePage(
                repository=repository,
                number=number,
                end=min(len(catalogue), (number + 1) * SPAN),
                data=encode_page(catalogue, number),
            )
            for number in numbers
        ],
        update_conflicts=True,
        unique_fields=["repository", "number"],
        update_fields=["end", "data"],
    )
    return labels
