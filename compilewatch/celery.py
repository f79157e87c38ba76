"""The Celery app. Messages only wake workers, so the queue may lose or repeat them."""

import logging
import os
import threading
from typing import Any

from celery import Celery
from django.conf import settings

os.environ["DJANGO_SETTINGS_MODULE"] = "compilewatch.settings"
os.environ.setdefault("CELERY_SKIP_CHECKS", "1")  # `serve` has run them

TASK = "compilewatch.work_off"
SWEEP_SECONDS = 3
QUEUE_FOLDER = settings.HOME / "queue"

logger = logging.getLogger(__name__)


def _broker() -> dict[str, Any]:
    if settings.REDIS_URL:
        options = {"socket_connect_timeout": 2, "socket_timeout": 10, "health_check_interval": 10}
        # A busy worker must not hoard the messages that would wake an idle one.
        return {"broker_url": settings.REDIS_URL, "broker_transport_options": options, "worker_prefetch_multiplier": 1}
    QUEUE_FOLDER.mkdir(exist_ok=True)
    folders = dict.fromkeys(("data_folder_in", "data_folder_out", "control_folder"), str(QUEUE_FOLDER))
    return {
        "broker_url": "filesystem://localhost",
        "broker_transport": "compilewatch.serving.embedded_queue:Transport",
        "broker_transport_options": folders | {"polling_interval": 0.1},
        "worker_prefetch_multiplier": 16,  # with few, this queue hands over a message every two seconds
    }


app = Celery("compilewatch", include=["ingest.tasks"])
app.conf.update(
    **_broker(),
    beat_schedule={"sweep": {"task": TASK, "schedule": SWEEP_SECONDS}},
    beat_scheduler="celery.beat:Scheduler",
    broker_connection_max_retries=None,
    broker_connection_retry_on_startup=True,
    task_default_queue="compilewatch",
    task_ignore_result=True,
    task_publish_retry=False,
    worker_enable_remote_control=False,
    worker_hijack_root_logger=False,
    worker_max_memory_per_child=1_000_000,  # KiB; checked between tasks
    worker_redirect_stdouts=False,
)

_sending = threading.Lock()


def wake_worker() -> None:
    """Never makes its caller wait or fail: if the queue is down, the next sweep finds the work."""
    if _sending.acquire(blocking=False):
        threading.Thread(target=_send, name="wake", daemon=True).start()


def _send() -> None:
    try:
        app.send_task(TASK, ignore_result=True)
    except Exception as error:
        logger.warning("Could not wake a worker: %s", error)
    finally:
        _sending.release()
