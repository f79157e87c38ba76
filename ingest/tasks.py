import logging
import threading
from typing import Any

from celery import shared_task
from celery.signals import worker_process_init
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
