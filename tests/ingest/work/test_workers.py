from datetime import timedelta

import pytest
from django.utils import timezone

from ingest.errors import InputError, ServiceError
from ingest.models import Repository, Work, Worker
from ingest.queues import Queue
from ingest.work import Kind, Priority, settle, shifts, sweep, work_off
from ingest.work.kinds import KINDS
from ingest.work.leases import Claims
from ingest.work.presence import count_workers, note_idle_worker, queues_served
from tests.ingest.work.pieces import ask, make_due

pytestmark = pytest.mark.django_db


def test_an_idle_worker_counts_only_while_the_queue_wakes_someone(monkeypatch):
    monkeypatch.setitem(KINDS, "tick", Kind("tick", KINDS["local"].handler, every_seconds=600))
    Work.objects.create(kind="tick", priority=Priority.FRESH, not_before=timezone.now() - timedelta(minutes=5))
    note_idle_worker()
    assert count_workers(Queue.GITHUB) == 0
    make_due()
    note_idle_worker()
    assert count_workers(Queue.GITHUB) == 1


def test_settle_leaves_other_services_and_repositories_alone_and_reports_a_failure(handler):
    ask("own")
    ask("remote", kind="remote")
    ask("other", "acme/other")
    handler.actions["own"] = InputError("no good")
    with pytest.raises(ServiceError, match="no good"):
        settle(Repository.objects.named("acme/app"))
    assert handler.seen == ["own"]


@pytest.mark.parametrize("priority", [Priority.BATCH, Priority.BATCH_WEIGH])
def test_the_last_free_worker_leaves_a_batch_to_the_others(handler, priority):
    for key in ("begun", "waiting"):
        ask(key, priority=priority)
    Claims().take(Work.objects.all())
    Worker.objects.create(name="busy", seen_at=timezone.now(), queues="analysis")
    Worker.objects.create(name="elsewhere", seen_at=timezone.now(), queues="github")
    ask("fresh")
    work_off()
    assert handler.seen == ["fresh"]
    Worker.objects.create(name="idle", seen_at=timezone.now(), queues="analysis")
    work_off()
    assert handler.seen == ["fresh", "waiting"]


def test_a_task_does_its_own_kind_until_another_is_more_urgent(handler, monkeypatch):
    monkeypatch.setattr(shifts, "HAND_OVER_AFTER", timedelta(0))
    handler.actions["b"] = lambda: ask("urgent", priority=Priority.PUBLISH, kind="comment")
    for key in "abc":
        ask(key)
    assert work_off(["local"]) == "comment"
    assert work_off(["local"]) is None, "a task that did nothing wakes no one"
    assert handler.seen == ["a", "b"]
    assert work_off(["comment"]) == "local"
    assert work_off(["local"]) is None
    assert handler.seen == ["a", "b", "urgent", "c"]


@pytest.mark.parametrize(("priority", "done"), [(Priority.FRESH, "abc"), (Priority.BATCH, "a")])
def test_only_live_work_goes_on_while_more_urgent_work_is_new(handler, monkeypatch, priority, done):
    monkeypatch.setattr(shifts, "HAND_OVER_AFTER", timedelta(hours=1))
    handler.actions["a"] = lambda: ask("urgent", priority=Priority.PUBLISH, kind="comment")
    for key in "abc":
        ask(key, priority=priority)
    assert (work_off(["local"]), handler.seen) == ("comment", list(done))


def test_a_backlog_wakes_as_many_workers_as_it_can_use():
    Worker.objects.bulk_create(Worker(name=name, seen_at=timezone.now(), queues="analysis") for name in "xyz")
    wanted = []
    for key in "abcd":
        ask(key)
        wanted.append(shifts.workers_wanted("local"))
    assert wanted == [1, 2, 3, 3]


def test_a_worker_keeps_to_its_queues_and_sweeps_for_all(handler):
    ask("urgent", priority=Priority.PUBLISH, kind="comment")
    ask("own", kind="remote")
    ask("analysis")
    queues_served.intersection_update([Queue.GITHUB])
    try:
        assert work_off() is None
        assert handler.seen == ["own"]
        assert sweep() == ["local", "comment"]
    finally:
        queues_served.update(Queue)
