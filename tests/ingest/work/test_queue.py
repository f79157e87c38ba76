import pytest
from django.db import transaction

from ingest.models import Work, Worker
from ingest.work import Priority, finish, queue, work_off
from tests.ingest.work.pieces import ask

pytestmark = pytest.mark.django_db


def test_asking_twice_does_it_once_at_the_higher_priority(handler):
    ask("b")
    ask("a", priority=Priority.PUBLISH)
    ask("a", priority=Priority.BACKFILL)
    work_off()
    assert handler.seen == ["a", "b"]
    assert not Work.objects.exists()
    assert Worker.objects.count() == 1


def test_a_request_during_the_work_has_it_done_again(handler):
    handler.actions["a"] = lambda: len(handler.seen) == 1 and ask("a")
    ask("a")
    work_off()
    assert handler.seen == ["a", "a"]


def test_a_worker_is_woken_only_by_a_commit(monkeypatch, django_capture_on_commit_callbacks):
    woken = []
    monkeypatch.setattr(queue, "wakers", [woken.append])
    with django_capture_on_commit_callbacks(execute=True):
        with transaction.atomic():
            ask("rolled back")
            transaction.set_rollback(True)
        ask("committed")
        assert not woken
    assert woken == ["local"]


def test_repositories_take_turns_whatever_urgent_work_comes_between(handler):
    for repo in ("a", "b", "c", None):
        for number in (1, 2):
            ask(f"{repo}{number}", repo and f"acme/{repo}", Priority.BACKFILL)
    handler.actions["b1"] = lambda: ask("urgent", "acme/a", Priority.PUBLISH)
    work_off()
    assert handler.seen == ["None1", "a1", "b1", "urgent", "c1", "None2", "a2", "b2", "c2"]


def test_a_batch_waits_for_more_unless_news_comes_or_a_command_waits(handler):
    ask("a", batch=True)
    ask("b", batch=True)
    work_off()
    assert handler.seen == []
    ask("a")
    work_off()
    assert handler.seen == ["a"]
    finish(Work.objects.all())
    assert handler.seen == ["a", "b"]
