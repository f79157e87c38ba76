"""A Celery task for each kind of work. A message carries no data, so losing or repeating one costs nothing."""

import logging
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from celery import shared_task
from celery.signals import celeryd_after_setup, task_prerun, worker_process_init
from django.db import InterfaceError, OperationalError, connection

from ingest import work
from ingest.queues import GRACE_SECONDS, SWEEP_QUEUE, SWEEP_TASK, Queue
from ingest.work.kinds import KINDS, Kind
from ingest.work.presence import queues_served, stay_present
from ingest.work.queue import wakers
from ingest.work.shifts import longest_shift_seconds, workers_wanted

logger = logging.getLogger(__name__)


@contextmanager
def _outlasting_the_database() -> Iterator[None]:
    try:
        yield
    except (InterfaceError, OperationalError) as error:
        logger.warning("The database failed, so work waits for the next sweep: %s", error)
        connection.close()


@shared_task(name=SWEEP_TASK, time_limit=GRACE_SECONDS)
def sweep() -> None:
    """Finds the work that no message announces: retries, batches, periodic work, and what a dead worker held."""
    with _outlasting_the_database():
        for kind in work.sweep():
            wake_worker(kind)


def _task_for(kind: Kind) -> Any:
    def work_off() -> None:
        with _outlasting_the_database():
            if following := work.work_off([kind.name]):
                wake_worker(following, workers_wanted(following))

    limit = longest_shift_seconds(kind.queue)
    return shared_task(
        name=f"compilewatch.{kind.name}",
        queue=kind.queue.celery_name,
        soft_time_limit=limit,
        time_limit=limit + GRACE_SECONDS,  # for native code that never returns
    )(work_off)


TASKS = {name: _task_for(kind) for name, kind in KINDS.items()}
_sending = {name: threading.Lock() for name in KINDS}


def wake_worker(kind: str, count: int = 1) -> None:
    """Never makes its caller wait or fail: if the queue is down, the next sweep finds the work."""
    if _sending[kind].acquire(blocking=False):
        threading.Thread(target=_send, args=[kind, count], name="wake", daemon=True).start()


def _send(kind: str, count: int) -> None:
    try:
        for _ in range(count):
            TASKS[kind].delay()
    except Exception as error:
        logger.warning("Could not wake a worker: %s", error)
    finally:
        _sending[kind].release()


def _wake_another_worker(kind: str) -> None:
    """This one comes to the work of its own queues by itself."""
    if KINDS[kind].queue not in queues_served:
        wake_worker(kind)


@celeryd_after_setup.connect
def _take_queues(instance: Any, **_: Any) -> None:
    """Every worker takes sweeps. One that was given no other queue takes all."""
    queues = instance.app.amqp.queues
    queues_served.intersection_update([queue for queue in Queue if queue.celery_name in queues.consume_from] or Queue)
    for name in (SWEEP_QUEUE, *(queue.celery_name for queue in queues_served)):
        queues.select_add(queues[name])
    wakers.append(_wake_another_worker)


@worker_process_init.connect
def _on_process_start(**_: Any) -> None:
    threading.Thread(target=stay_present, name="presence", daemon=True).start()


@task_prerun.connect
def _stop_at_once_when_asked(**_: Any) -> None:
    """The pool's own handler raises wherever the process happens to be, and then waits for every download."""
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
