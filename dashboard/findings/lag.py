"""What a stream's `Change` rows ask to have judged again."""

from dataclasses import dataclass, field
from datetime import UTC, datetime

from ingest.models import Change, Stream

BEGINNING = datetime(1, 1, 2, tzinfo=UTC)


@dataclass
class BranchLag:
    since: datetime
    live_since: datetime | None = None  # the earliest run that is news
    backfilled: bool = False


@dataclass
class Lag:
    change_ids: list[int] = field(default_factory=list)
    everything: bool = False
    branches: dict[str, BranchLag] = field(default_factory=dict)
    pulls: set[int] = field(default_factory=set)
    pulls_with_new_runs: set[int] = field(default_factory=set)

    def note_branch(self, branch: str, since: datetime, *, live: bool) -> None:
        lag = self.branches.setdefault(branch, BranchLag(since))
        lag.since = min(lag.since, since)
        if live:
            lag.live_since = min(lag.live_since or since, since)
        else:
            lag.backfilled = True


def read_lag(stream: Stream) -> Lag:
    lag = Lag()
    changes = Change.objects.filter(job_name__stream=stream)
    for pk, branch, pull, since, live in changes.values_list("pk", "branch", "pull", "since", "live"):
        lag.change_ids.append(pk)
        if pull is not None:
            lag.pulls.add(pull)
            lag.pulls_with_new_runs.update([pull] if since else [])
        elif branch:
            lag.note_branch(branch, since or BEGINNING, live=live)
        else:
            lag.everything = True
    return lag
