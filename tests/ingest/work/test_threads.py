import threading
from types import SimpleNamespace

import pytest
from django.db import connection

from ingest.models import Work
from ingest.work import Priority, shifts, work_off
from ingest.work.threads import BACKFILL_THREADS, SHARED_THREADS, THREADS
from tests.ingest.work.pieces import ask, with_threads
from tests.support.product import wait_for


@with_threads
@pytest.mark.parametrize("past_the_shift", [False, True])
def test_a_stalled_backfill_leaves_room_for_a_comment(handler, monkeypatch, past_the_shift):
    clock = SimpleNamespace(now=0)
    monkeypatch.setattr(shifts, "time", SimpleNamespace(monotonic=lambda: clock.now))
    commented = threading.Event()

    def outlast_the_comment():
        """Or the process, idle beside the comment's thread, would rightly take another piece."""
        if not commented.wait(20):
            pytest.fail("the comment had to wait")
        wait_for(lambda: not Work.objects.filter(key="comment").exists())

    for number in range(2 * THREADS):
        handler.actions[str(number)] = outlast_the_comment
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
