"""Puts a branch's runs in first-parent order where ancestry is known, and in order of start where it is not."""

from collections.abc import Iterator
from datetime import datetime, timedelta

from ingest.arrange.changes import mark_run_changed
from ingest.models import Repository, Role, Run

REACH = 200  # runs
_TICK = timedelta(microseconds=1)


def first_parents(repository: Repository, from_id: int = 0) -> dict[str, str]:
    commits = repository.commits.filter(pk__gte=from_id).exclude(first_parent="")
    return dict(commits.values_list("sha", "first_parent"))


def ancestors(sha: str, parent_of: dict[str, str]) -> Iterator[str]:
    """The commit itself, then its first parents, as far as they are known. A loaded history could hold a loop."""
    seen = set()
    current: str | None = sha
    while current and current not in seen:
        yield current
        seen.add(current)
        current = parent_of.get(current)


def reorder(repository: Repository) -> None:
    """Call it with the repository locked."""
    unplaced = repository.runs.filter(placed=False)
    earliest: dict[str, datetime] = {}
    for role, branch, started in unplaced.values_list("role", "branch", "first_started"):
        if role == Role.HISTORY:
            earliest[branch] = min(started, earliest.get(branch, started))
    if earliest and repository.commits.exists():
        for branch, started in earliest.items():
            _reorder_from(repository, branch, started)
    unplaced.update(placed=True)


def _reorder_from(repository: Repository, branch: str, since: datetime) -> None:
    """Runs up to `REACH` before may move. As many again are read, for their ancestry."""
    runs = repository.runs.filter(role=Role.HISTORY, branch=branch)
    earlier = list(
        runs.filter(position__lt=since).order_by("-position").values_list("position", flat=True)[: 2 * REACH]
    )
    movable_since, first_commit = None, 0
    if len(earlier) == 2 * REACH:
        runs, movable_since = runs.filter(position__gte=earlier[-1]), earlier[REACH]
        # The commits between these runs' were stored along with them, or later.
        first_commit = min(
            repository.commits.filter(sha__in=runs.values("sha")).values_list("pk", flat=True), default=0
        )
    rows = list(runs.values_list("pk", "sha", "first_started", "position"))
    floors = _floors([(sha, started) for _, sha, started, _ in rows], first_parents(repository, first_commit))
    for pk, sha, started, position in rows:
        wanted = max(started, floors[sha] or started)
        if wanted != position and position >= (movable_since or position):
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
