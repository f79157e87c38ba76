import subprocess
import sys
import threading
from datetime import timedelta
from types import SimpleNamespace

import pytest
from django.db import OperationalError, connection, transaction
from django.db.models import QuerySet
from django.utils import timezone

from ingest.errors import InputError, ServiceError
from ingest.models import Repository, Work, Worker
from ingest.queues import LIMIT_SECONDS, Queue
from ingest.work import (
    Kind,
    PassingError,
    Postponed,
    Priority,
    enqueue,
    finish,
    queue,
    retry,
    settle,
    shifts,
    sweep,
    work_off,
)
from ingest.work.attempts import MAX_BUGS
from ingest.work.kinds import KINDS
from ingest.work.leases import MAX_DEATHS, Claims, reclaim_abandoned
from ingest.work.presence import count_workers, note_idle_worker, queues_served
from ingest.work.threads import BACKFILL_THREADS, SHARED_THREADS, THREADS
from tests.support.product import wait_for

pytestmark = pytest.mark.django_db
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


@pytest.fixture(autouse=True)
def handler(monkeypatch):
    for name in list(KINDS):
        monkeypatch.delitem(KINDS, name)
    path = f"{__name__}.current_handler"
    monkeypatch.setattr(sys.modules[__name__], "current_handler", handler := Handler(), raising=False)
    monkeypatch.setitem(KINDS, "local", Kind("local", path))
    monkeypatch.setitem(KINDS, "remote", Kind("remote", path, Queue.GITHUB))
    monkeypatch.setitem(KINDS, "comment", Kind("comment", path, Queue.PUBLISHING))
    monkeypatch.setattr(Claims, "last_served", {})
    return handler


def ask(key, repo="acme/app", priority=Priority.FRESH, kind="local", **options):
    enqueue(kind, key, repo and Repository.objects.ensure(repo), priority, **options)


def make_due():
    Work.objects.update(not_before=timezone.now())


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


@pytest.mark.parametrize("fault", [PassingError("502"), OperationalError("restarting"), OSError("disk full")])
def test_a_passing_fault_is_tried_again_with_growing_delays(handler, fault):
    handler.actions["a"] = fault
    ask("a")
    for seconds in (1, 2, 4, 8):
        make_due()
        start = timezone.now()
        work_off()
        work = Work.objects.get(failed=False, error=str(fault))
        assert start <= work.not_before - timedelta(seconds=seconds) <= timezone.now()
    handler.actions.clear()
    make_due()
    work_off()
    assert not Work.objects.exists()


@pytest.mark.parametrize(("fault", "tries"), [(InputError("bad \0 file"), 1), (KeyError("bug"), MAX_BUGS)])
def test_a_lasting_fault_is_set_aside_until_it_is_retried(handler, fault, tries):
    handler.actions["a"] = fault
    ask("a")
    for _ in range(tries + 1):
        make_due()
        work_off()
    assert len(handler.seen) == tries
    assert Work.objects.get(failed=True).error
    handler.actions.clear()
    assert retry(Work.objects.all()) == 1
    work_off()
    assert not Work.objects.exists()


def test_postponed_work_waits_without_counting_as_a_fault(handler):
    until = timezone.now() + timedelta(hours=1)
    handler.actions["a"] = Postponed(until, "rate limit")
    ask("a")
    work_off()
    ask("a")
    assert Work.objects.values_list("not_before", "faults").get() == (until, 0)


def test_work_that_is_interrupted_is_free_at_once(handler):
    handler.actions["a"] = KeyboardInterrupt()
    ask("a")
    with pytest.raises(KeyboardInterrupt):
        work_off()
    assert Work.objects.values_list("owner", "faults", "deaths").get() == ("", 0, 0)


def test_periodic_work_schedules_itself_and_is_never_set_aside(handler, monkeypatch):
    monkeypatch.setitem(KINDS, "tick", Kind("tick", KINDS["local"].handler, every_seconds=600))
    work_off()
    work_off()
    assert handler.seen == [""]
    handler.actions[""] = InputError("bad")
    make_due()
    work_off()
    assert not Work.objects.get().failed


def test_an_idle_worker_counts_only_while_the_queue_wakes_someone(monkeypatch):
    monkeypatch.setitem(KINDS, "tick", Kind("tick", KINDS["local"].handler, every_seconds=600))
    Work.objects.create(kind="tick", priority=Priority.FRESH, not_before=timezone.now() - timedelta(minutes=5))
    note_idle_worker()
    assert count_workers(Queue.GITHUB) == 0
    make_due()
    note_idle_worker()
    assert count_workers(Queue.GITHUB) == 1


def test_a_worker_leaves_a_kind_that_only_a_later_version_knows():
    ask("a", kind="future")
    work_off()
    assert Work.objects.get().faults == 0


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
    Worker.objects.create(name="busy", seen_at=timezone.now())
    Worker.objects.create(name="elsewhere", seen_at=timezone.now(), queues="github")
    ask("fresh")
    work_off()
    assert handler.seen == ["fresh"]
    Worker.objects.create(name="idle", seen_at=timezone.now())
    work_off()
    assert handler.seen == ["fresh", "waiting"]


def test_a_claim_is_freed_when_its_lease_lapses_and_is_then_worthless():
    ask("a")
    first, second = Claims(), Claims()
    work = first.take(Work.objects.all())
    reclaim_abandoned()
    assert second.take(Work.objects.all()) is None
    Work.objects.update(lease_until=timezone.now())
    reclaim_abandoned()
    assert second.take(Work.objects.all()) == work
    assert not first.row(work).exists()


def test_work_that_keeps_killing_its_process_is_set_aside():
    with subprocess.Popen([sys.executable, "-c", ""]) as dead:
        pass
    ask("a")
    for _ in range(MAX_DEATHS):
        claims = Claims()
        claims.owner = f"{claims.owner.rsplit(' ', 2)[0]} {dead.pid} x"
        assert claims.take(Work.objects.all())
        reclaim_abandoned()
    assert "died" in Work.objects.get(failed=True).error


@with_threads
def test_a_lease_is_renewed_while_the_work_goes_on(handler, settings):
    settings.LEASE_SECONDS = 0.4

    def outlast_the_lease():
        first = Work.objects.get().lease_until
        wait_for(lambda: Work.objects.get().lease_until > first + timedelta(seconds=0.4), 20)

    handler.actions["a"] = outlast_the_lease
    ask("a")
    work_off()
    assert not Work.objects.exists()


@with_threads
def test_an_outcome_is_recorded_once_the_database_is_back(handler, monkeypatch):
    def fail_once(rows):
        monkeypatch.setattr(QuerySet, "delete", delete)
        raise OperationalError("restarting")

    delete = QuerySet.delete
    handler.actions["a"] = lambda: monkeypatch.setattr(QuerySet, "delete", fail_once)
    ask("a")
    work_off()
    assert handler.seen == ["a"]
    assert not Work.objects.exists()


@with_threads
@pytest.mark.parametrize("past_the_shift", [False, True])
def test_a_stalled_backfill_leaves_room_for_a_comment(handler, monkeypatch, past_the_shift):
    clock = SimpleNamespace(now=0)
    monkeypatch.setattr(shifts, "time", SimpleNamespace(monotonic=lambda: clock.now))
    commented = threading.Event()
    for number in range(2 * THREADS):
        handler.actions[str(number)] = lambda: commented.wait(20) or pytest.fail("the comment had to wait")
        ask(str(number), priority=Priority.BACKFILL, kind="remote")
    handler.actions["comment"] = commented.set

    def comment_once_stalled():
        wait_for(lambda: len(handler.seen) >= BACKFILL_THREADS)
        clock.now = shifts.SHIFT_SECONDS * past_the_shift
        ask("comment", priority=Priority.PUBLISH, kind="comment")
        connection.close()

    (asker := threading.Thread(target=comment_once_stalled)).start()
    assert work_off(["remote"]) == ("remote" if past_the_shift else None)
    asker.join()
    assert len(handler.seen) == 1 + (BACKFILL_THREADS if past_the_shift else 2 * THREADS)
    assert handler.seen.index("comment") == BACKFILL_THREADS


@with_threads
def test_runners_side_by_side_do_each_piece_once(handler):
    keys = [f"{number:02}" for number in range(40)]
    for key in keys:
        ask(key)

    def run():
        finish(Work.objects.all())
        connection.close()

    runners = [threading.Thread(target=run) for _ in range(4)]
    for thread in runners:
        thread.start()
    for thread in runners:
        thread.join()
    assert sorted(handler.seen) == keys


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
    Worker.objects.bulk_create(Worker(name=name, seen_at=timezone.now()) for name in "xyz")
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


@with_threads
@pytest.mark.parametrize("priority", [Priority.FRESH, Priority.BACKFILL])
def test_repositories_that_stall_leave_a_thread_for_another(handler, priority):
    synced = threading.Event()
    for number in range(2 * THREADS):
        handler.actions[str(number)] = lambda: synced.wait(20) or pytest.fail("the other repository had to wait")
        ask(str(number), f"acme/stalled-{number % 2}", priority, "remote")
    handler.actions["other"] = synced.set
    held = SHARED_THREADS if priority == Priority.FRESH else BACKFILL_THREADS

    def ask_once_stalled():
        wait_for(lambda: len(handler.seen) >= held)
        ask("other", "acme/other", Priority.BACKFILL, "remote")
        connection.close()

    (asker := threading.Thread(target=ask_once_stalled)).start()
    work_off()
    asker.join()
    assert handler.seen.index("other") == held


@with_threads
@pytest.mark.parametrize("kind", ["local", "remote"])
def test_work_that_never_ends_is_stopped_and_tried_again(handler, monkeypatch, kind):
    monkeypatch.setitem(LIMIT_SECONDS, KINDS[kind].queue, 0.2)
    handler.actions["a"] = lambda: wait_for(lambda: False, 20)
    ask("a", kind=kind)
    work_off()
    work = Work.objects.get(owner="", faults=1, failed=False)
    assert "time limit" in work.error
