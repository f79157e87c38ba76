"""Keeps each catalogue in the database, and a copy in memory. It only grows, so a copy never goes wrong."""

import threading
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import accumulate, chain
from uuid import UUID

import numpy as np
from django.db import transaction

from ingest.models import NamePage, Repository
from ingest.schema.catalogue import Catalogue, Ids
from ingest.schema.changing_ids import with_lasting_names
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


def assign_labels(repository: Repository, jobs: list[list[Measurement]]) -> list[tuple[list[Measurement], Ids]]:
    """Each job's measurements, under the names that the catalogue has for them, and their labels."""
    copy = _copy_of(repository.uid)
    with copy.lock:
        catalogue = copy.refreshed(repository)
        found = [catalogue.find(measurements) for measurements in jobs]
        named = list(map(with_lasting_names, jobs, found))
        found = [
            labels if new is old else catalogue.find(new) for old, new, labels in zip(jobs, named, found, strict=True)
        ]
    if any((labels < 0).any() for labels in found):
        added = _add(repository, copy, list(chain.from_iterable(named)))
        found = np.split(added, list(accumulate(map(len, named[:-1]))))
    return list(zip(named, found, strict=True))


def _add(repository: Repository, copy: _Copy, measurements: Sequence[Measurement]) -> Ids:
    """New names are committed at once, so that no other thread can use a label that is later rolled back."""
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
