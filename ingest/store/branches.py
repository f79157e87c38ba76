"""Moves a branch's history to its new name."""

from datetime import datetime

from django.db import transaction
from django.db.models import Max

from ingest.models import Change, Repository, Role
from ingest.signals import branch_renamed


def continues(repository: Repository, old: str, new: str) -> bool:
    """Whether `old` has a history, and `new` had none until that ended."""
    history = repository.runs.filter(role=Role.HISTORY)
    last = history.filter(branch=old).aggregate(last=Max("first_started"))["last"]
    return last is not None and not history.filter(branch=new, first_started__lt=last).exists()


def rename_branch(repository: Repository, old: str, new: str, before: datetime | None = None) -> None:
    """Runs that started after `before` are of another branch that has taken the name."""
    runs = repository.runs.filter(first_started__lt=before) if before else repository.runs.all()
    with transaction.atomic():
        repository.lock()
        runs.filter(branch=old, pull=None, fork=False).update(branch=new, placed=False)
        runs.filter(base_branch=old).update(base_branch=new)
        repository.pulls.filter(base_branch=old).update(base_branch=new)
        Change.objects.filter(job_name__repository=repository, branch=old).update(branch=new)
        branch_renamed.send(Repository, repository=repository, old=old, new=new)
