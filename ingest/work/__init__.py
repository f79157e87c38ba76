"""Pending work, kept in the database. Every handler may run twice, or be killed halfway and run again."""

from ingest.work.kinds import Kind, PassingError, Postponed, Priority, register
from ingest.work.queue import enqueue, retry
from ingest.work.runner import finish, settle, work_off

__all__ = [
    "Kind",
    "PassingError",
    "Postponed",
    "Priority",
    "enqueue",
    "finish",
    "register",
    "retry",
    "settle",
    "work_off",
]
