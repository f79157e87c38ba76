"""What a stream's `Change` rows ask to have judged again."""

from dataclasses import dataclass, field
from datetime import UTC, datetime

from ingest.models import Change, Stream

BEGINNING = datetime(1, 1, 2, tzinfo=UTC)


@dataclass
class BranchBacklog:
    since: datetime
    live_since: datetime | None = None  # the earliest run that is news
    backfilled: bool = False


@dataclass
class Backlog:
    change_ids: list[int] = field(default_factory=list)
    everything: bool = False
    branches: dict[str, BranchBacklog] = field(default_factory=dict)
    pulls: set[int] = field(default_factory=set)
    pulls_with_new_runs: set[int] = field(default_factory=set)
    live_pulls: set[int] = field(default_factory=set)  # their runs have just finished
    new_pull_runs: list[datetime] = field(default_factory=list)  # their positions

    def note_branch(self, branch: str, since: datetime, *, live: bool) -> None:
        backlog = self.branches.setdefault(branch, BranchBacklog(since))
        backlog.since = min(backlog.since, since)
        if live:
            backlog.live_since = min(backlog.live_since or since, since)
        else:
            backlog.backfilled = True


def read_backlog(stream: Stream) -> Backlog:
    backlog = Backlog()
    changes = Change.objects.filter(job_name__stream=stream)
    for pk, branch, pull, since, live in changes.values_list("pk", "branch", "pull", "since", "live"):
        backlog.change_ids.append(pk)
        if pull is not None:
            backlog.pulls.add(pull)
            backlog.pulls_with_new_runs.update([pull] if since else [])
            backlog.live_pulls.update([pull] if live else [])
            backlog.new_pull_runs += [since] if since else []
        elif branch:
            backlog.note_branch(branch, since or BEGINNING, live=live)
        else:
            backlog.everything = True
    return backlog
