import subprocess
import sys
import threading
from datetime import timedelta

import pytest
from django.db import connection
from django.utils import timezone

from ingest.models import Work
from ingest.work import finish, work_off
from ingest.work.leases import MAX_DEATHS, Claims, reclaim_abandoned
from tests.ingest.work.pieces import ask, with_threads
from tests.support.product import wait_for

pytestmark = pytest.mark.django_db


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
