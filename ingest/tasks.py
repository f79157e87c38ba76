from celery import shared_task

from ingest import work


@shared_task(name="compilewatch.work_off")
def work_off() -> None:
    """The only task. It carries no data, so losing or repeating its message costs nothing."""
    if work.work_off():
        work_off.delay()
