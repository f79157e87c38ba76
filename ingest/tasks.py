import logging

from celery import shared_task
from django.db import InterfaceError, OperationalError, connection

from ingest import work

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
