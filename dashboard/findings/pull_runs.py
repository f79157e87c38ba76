"""One stream's runs of some pull requests, and of the others that ran before them."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Sequence
from datetime import timedelta

from django.db.models import Q

from dashboard.findings.bases import HEAD_RUNS
from dashboard.loading import runs_of
from ingest.models import Role, Run, Stream

PEER_PULLS = 30
PEER_AGE = timedelta(days=14)


class PullRuns:
    def __init__(self, stream: Stream, numbers: Sequence[int]) -> None:
        runs = runs_of(stream).filter(role=Role.PULL)
        self._own: dict[int | None, list[Run]] = defaultdict(list)
        for run in runs.filter(pull__in=numbers):
            self._own[run.pull].append(run)
        heads = [own[-1] for own in self._own.values()]
        span = (
            (min(head.position for head in heads) - PEER_AGE, max(head.position for head in heads)) if heads else None
        )
        # One that is stacked on another has that one's changes too.
        stacked = Q(base_sha__in=Run.objects.filter(repository_id=stream.repository_id, role=Role.PULL).values("sha"))
        runs = runs.exclude(stacked).filter(base_branch__in={"", *(head.base_branch for head in heads)})
        earlier = list(runs.filter(position__range=span).values_list("position", "pull", "pk")) if span else []
        chosen = {}
        for head in heads:
            latest: dict[int | None, int] = {}
            for position, pull, pk in reversed(earlier[: bisect_left(earlier, (head.position,))]):
                if len(latest) == PEER_PULLS or position < head.position - PEER_AGE:
                    break
                if pull != head.pull:
                    latest.setdefault(pull, pk)
            chosen[head.pull] = list(latest.values())[::-1]
        found = {run.id: run for own in self._own.values() for run in own}
        found |= Run.objects.in_bulk({pk for ids in chosen.values() for pk in ids} - found.keys())
        self._peers = {pull: [found[pk] for pk in ids if pk in found] for pull, ids in chosen.items()}

    def attempts(self, number: int) -> list[Run]:
        """The attempts and runs that built the same code as the latest, oldest first; none if it has no run."""
        own = self._own.get(number, [])
        return [run for run in own if run.sha == own[-1].sha and run.base_sha in ("", own[-1].base_sha)][-HEAD_RUNS:]

    def peers(self, number: int) -> list[Run]:
        """The latest run of each other pull request that began before this one's, oldest first."""
        return self._peers.get(number, [])
