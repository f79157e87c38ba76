from celery import shared_task

from ingest import work
from ingest.work.queue import wake


@shared_task(name="compilewatch.work_off", ignore_result=True)
def work_off() -> None:
    """The only task: it carries no data, so losing or repeating its message costs nothing."""
    if work.work_off():
        wake()
