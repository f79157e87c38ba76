"""Puts a branch's runs in first-parent order where ancestry is known, and in order of start where it is not."""

from collections import defaultdict
from collections.abc import Iterator
from datetime import datetime, timedelta

from ingest.changes import mark_run_changed
from ingest.models import Repository, Role, Run

_TICK = timedelta(microseconds=1)


def first_parents(repository: Repository) -> dict[str, str]:
    return {sha: parents[0] for sha, parents in repository.commits.values_list("sha", "parents") if parents}


def ancestors(sha: str, parent_of: dict[str, str]) -> Iterator[str]:
    """The commit itself, then its first parents, as far as they are known. A loaded history could hold a loop."""
    seen = set()
    current: str | None = sha
    while current and current not in seen:
        yield current
        seen.add(current)
        current = parent_of.get(current)


def reorder(repository: Repository) -> None:
    parent_of = first_parents(repository)
    if not parent_of:
        return
    branches: dict[str, list[tuple[int, str, datetime, datetime]]] = defaultdict(list)
    history = repository.runs.filter(role=Role.HISTORY)
    for branch, pk, sha, started, position in history.values_list("branch", "pk", "sha", "first_started", "position"):
        branches[branch].append((pk, sha, started, position))
    for runs in branches.values():
        floors = _floors([(sha, started) for _, sha, started, _ in runs], parent_of)
        for pk, sha, started, position in runs:
            if (wanted := max(started, floors[sha] or started)) != position:
                _move(Run.objects.get(pk=pk), wanted)


def _floors(runs: list[tuple[str, datetime]], parent_of: dict[str, str]) -> dict[str, datetime | None]:
    """For each commit, the earliest position that is after every run of its ancestors."""
    last_start: dict[str, datetime] = {}
    for sha, started in runs:
        last_start[sha] = max(started, last_start.get(sha, started))
    if len(last_start) == 1:
        return dict.fromkeys(last_start)
    floors: dict[str, datetime | None] = {}
    for sha in last_start:
        path = []
        for ancestor in ancestors(sha, parent_of):
            if ancestor in floors:
                break
            path.append(ancestor)
        for commit in reversed(path):
            parent = parent_of.get(commit, "")
            earlier = [time for time in (floors.get(parent), last_start.get(parent)) if time]
            floors[commit] = max(earlier) + _TICK if earlier else None
    return floors


def _move(run: Run, position: datetime) -> None:
    run.position = min(run.position, position)
    mark_run_changed(run)
    run.position = position
    run.save(update_fields=["position"])
