"""Pieces of work whose handler a test controls."""

import pytest
from django.utils import timezone

from ingest.models import Repository, Work
from ingest.work import Priority, enqueue

with_threads = pytest.mark.django_db(transaction=True)


class Handler:
    """Notes each key, then does what the test set for it."""

    def __init__(self):
        self.seen, self.actions = [], {}

    def __call__(self, work):
        self.seen.append(work.key)
        action = self.actions.get(work.key, lambda: None)
        if isinstance(action, BaseException):
            raise action
        action()


def ask(key, repo="acme/app", priority=Priority.FRESH, kind="local", **options):
    enqueue(kind, key, repo and Repository.objects.ensure(repo), priority, **options)


def make_due():
    Work.objects.update(not_before=timezone.now())
