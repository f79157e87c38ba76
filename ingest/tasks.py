import logging
import signal
import threading
from typing import Any

from celery import shared_task
from celery.signals import task_prerun, worker_process_init
from django.db import InterfaceError, OperationalError, connection

from ingest import work
from ingest.work.presence import stay_present

logger = logging.getLogger(__name__)


@shared_task(name="compilewatch.work_off")
def work_off() -> None:
    """The only task. It carries no data, so losing or repeating its message costs nothing."""
    try:
        if work.work_off():
            work_off.delay()
    except (InterfaceError, OperationalError) as error:
        logger.warning("The database failed, so work waits for the next sweep: %s", error)
        connection.close()


@worker_process_init.connect
def _on_process_start(**_: Any) -> None:
    threading.Thread(target=stay_present, name="presence", daemon=True).start()


@task_prerun.connect
def _stop_at_once_when_asked(**_: Any) -> None:
    """The pool's own handler raises wherever the process happens to be, and then waits for every download."""
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
