"""The queues by which work is divided among workers. Celery reads this before Django is set up."""

from enum import StrEnum

SWEEP_TASK = "compilewatch.sweep"
SWEEP_QUEUE = "compilewatch"


class Queue(StrEnum):
    GITHUB = "github"
    ANALYSIS = "analysis"  # all that talks to no other service
    PUBLISHING = "publishing"

    @property
    def celery_name(self) -> str:
        return f"compilewatch.{self}"


SHIFT_SECONDS = 60  # for which one Celery task takes on more work
# For one try at one piece of work.
LIMIT_SECONDS = {Queue.GITHUB: 15 * 60, Queue.ANALYSIS: 2 * 3600, Queue.PUBLISHING: 5 * 60}
GRACE_SECONDS = 120  # past its limit, before its process is ended
