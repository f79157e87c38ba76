"""The Celery app. Messages only wake workers, so the queue may lose or repeat them."""

import os
from typing import Any

from celery import Celery
from django.conf import settings

from ingest.queues import SWEEP_QUEUE, SWEEP_TASK, Queue

os.environ["DJANGO_SETTINGS_MODULE"] = "compilewatch.settings"
os.environ.setdefault("CELERY_SKIP_CHECKS", "1")  # `serve` has run them

SWEEP_SECONDS = 3
QUEUE_FOLDER = settings.HOME / "queue"
_QUEUES = (SWEEP_QUEUE, *(queue.celery_name for queue in Queue))


def _broker() -> dict[str, Any]:
    if settings.REDIS_URL:
        options = {"socket_connect_timeout": 2, "socket_timeout": 10, "health_check_interval": 10}
        return {
            "broker_url": settings.REDIS_URL,
            "broker_transport_options": options,
            "worker_disable_prefetch": True,  # a busy worker must not hoard the messages that would wake an idle one
            "worker_prefetch_multiplier": 1,
        }
    QUEUE_FOLDER.mkdir(exist_ok=True)
    folders = dict.fromkeys(("data_folder_in", "data_folder_out", "control_folder"), str(QUEUE_FOLDER))
    return {
        "broker_url": "filesystem://localhost",
        "broker_transport": "compilewatch.serving.embedded_queue:Transport",
        "broker_transport_options": folders | {"polling_interval": 0.1},
        "worker_enable_remote_control": False,
        "worker_prefetch_multiplier": 0,  # no limit: at one, this queue pauses for two seconds
    }


app = Celery("compilewatch", include=["ingest.tasks"])
app.set_default()  # for every thread
app.conf.update(
    **_broker(),
    beat_schedule={"sweep": {"task": SWEEP_TASK, "schedule": SWEEP_SECONDS}},
    beat_scheduler="celery.beat:Scheduler",
    broker_connection_max_retries=None,
    broker_connection_retry_on_startup=True,
    task_default_queue=SWEEP_QUEUE,
    task_ignore_result=True,
    task_publish_retry=False,
    task_queues={name: {"exchange": name, "routing_key": name} for name in _QUEUES},
    worker_hijack_root_logger=False,
    worker_max_memory_per_child=1_000_000,  # KiB; checked between tasks
    worker_redirect_stdouts=False,
)
