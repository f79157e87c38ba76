"""The stage between storing and analysing: settle streams and the order of runs, then say so."""

from django.db import transaction

from ingest.arrange.ordering import reorder
from ingest.arrange.streams import regroup
from ingest.models import Repository, Work
from ingest.signals import arranged
from ingest.work import Priority, enqueue


def request_arranging(repository: Repository, *, batch: bool = False) -> None:
    enqueue("arrange", str(repository.pk), repository, Priority.ANALYSE, batch=batch)


def arrange(work: Work) -> None:
    repository = work.repository
    assert repository
    with transaction.atomic():
        repository.lock()
        regroup(repository)
        reorder(repository)
        arranged.send(Repository, repository=repository)
