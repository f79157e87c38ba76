from datetime import timedelta

import pytest
from django.db import OperationalError
from django.db.models import QuerySet
from django.utils import timezone

from ingest.errors import InputError
from ingest.models import Work
from ingest.work import Kind, PassingError, Postponed, retry, work_off
from ingest.work.attempts import MAX_BUGS
from ingest.work.kinds import KINDS
from tests.ingest.work.pieces import ask, make_due, with_threads

pytestmark = pytest.mark.django_db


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
