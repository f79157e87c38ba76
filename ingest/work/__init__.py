"""Pending work, kept in the database. Every handler may run twice, or be killed halfway and run again."""

from ingest.queues import Queue
from ingest.work.deadlines import OutOfTimeError, time_limit
from ingest.work.kinds import Kind, PassingError, Postponed, Priority, register
from ingest.work.queue import enqueue, retry
from ingest.work.runner import finish, settle, sweep, work_off

__all__ = [
    "Kind",
    "OutOfTimeError",
    "PassingError",
    "Postponed",
    "Priority",
    "Queue",
    "enqueue",
    "finish",
    "register",
    "retry",
    "settle",
    "sweep",
    "time_limit",
    "work_off",
]
