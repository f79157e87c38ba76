"""The queues by which work is divided among workers. Celery reads this before Django is set up."""

from enum import StrEnum

SWEEP_TASK = "compilewatch.work_off"
SWEEP_QUEUE = "compilewatch"


class Queue(StrEnum):
    GITHUB = "github"
    ANALYSIS = "analysis"  # all that talks to no other service
    PUBLISHING = "publishing"

    @property
    def celery_name(self) -> str:
        return f"compilewatch.{self}"


# For one try at one piece of work.
LIMIT_SECONDS = {Queue.GITHUB: 15 * 60, Queue.ANALYSIS: 2 * 3600, Queue.PUBLISHING: 5 * 60}
