"""What stands behind one finding."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from django.db.models import QuerySet

from dashboard.analysis.model.cache_keys import KeyPiece, mark_keys
from dashboard.analysis.model.history import History, Matrix
from dashboard.facts.snapshots import Snapshot, read_history, snapshots_of
from dashboard.findings.like_for_like import as_judged
from dashboard.loading import branch_runs, runs_of
from dashboard.models import Finding, PullComparison
from dashboard.queries.item import with_neighbours
from dashboard.queries.shared.sampling import affordable_runs, spread
from ingest.models import Commit, Run, Stream
from ingest.schema.results import Json
from ingest.store import load_catalogue

CHARTED_ITEMS = 5
RUNS_BEFORE, RUNS_AFTER = 25, 40
MOST_COMMITS = 10


@dataclass
class Evidence:
    finding: Finding

    @cached_property
    def parts(self) -> list[Snapshot]:
        """The runs that lead up to it, then those since: on a pull request, its base's and then its own."""
        finding, stream = self.finding, self.finding.stream
        if finding.pull:
            base_stream, base = self._base(finding.pull)
            own = runs_of(stream).filter(pull=finding.pull)
            return snapshots_of(base_stream, _last(base, RUNS_BEFORE)) + snapshots_of(stream, _last(own, RUNS_AFTER))
        runs, start = branch_runs(stream, finding.branch), finding.first_run.position
        later = runs.filter(position__gte=start).values_list("key", flat=True)
        # Drift is spread over all the runs since the pin.
        after = spread(list(later), affordable_runs(stream)) if finding.type == "drift" else list(later[:RUNS_AFTER])
        return snapshots_of(stream, [*_last(runs.filter(position__lt=start), RUNS_BEFORE), *after])

    @cached_property
    def history(self) -> History:
        """Of its largest items, and their neighbours."""
        repository = self.finding.repository
        labels = with_neighbours(load_catalogue(repository), [change["item"] for change in self.charted_items])
        return read_history(repository, self.parts, labels)

    def like_for_like(self) -> tuple[Matrix, str]:
        """The seconds that a step was judged by, each item's only in the state in which it moved; and their name."""
        timings = as_judged(self.finding.repository, self.history)
        charted = np.isin(self.history.items, [change["item"] for change in self.charted_items])
        moved_cold = [change["item"] for change in self.charted_items if change.get("note") == "cold"]
        cold = np.isin(self.history.items, moved_cold)
        measure = "compile time" if timings.compiles[charted].all() else "time"
        state = "cold " if cold[charted].all() else "warm " if not cold.any() and timings.cold[:, charted].any() else ""
        return np.where(timings.cold == cold, timings.seconds, np.nan), f"{state}{measure}".capitalize()

    @property
    def charted_items(self) -> list[Json]:
        return list(self.finding.items[:CHARTED_ITEMS])

    @cached_property
    def changes(self) -> list[tuple[str, str, str]]:
        """What differed in the environment: name, old value and new."""
        return [(name, old, new) for name, (old, new) in self.finding.evidence.get("environment", {}).items()]

    @property
    def keys(self) -> tuple[list[KeyPiece], list[KeyPiece]] | None:
        """The last key that worked and the one that missed, with the differing parts marked."""
        key, good = self.finding.evidence.get("key"), self.finding.evidence.get("last_good_key")
        return mark_keys(good or key, key) if key else None

    @property
    def commit_range(self) -> tuple[str, str] | None:
        finding = self.finding
        old = finding.evidence.get("before_sha") or (finding.previous_run.sha if finding.previous_run else None)
        new = finding.evidence.get("after_sha") or finding.first_run.sha
        return (old, new) if old and old != new else None

    def commits(self) -> list[Commit]:
        """The known commits of the range, newest first."""
        found: list[Commit] = []
        old, sha = self.commit_range or ("", "")
        while sha and sha != old and len(found) < MOST_COMMITS:
            commit = self.finding.repository.commits.filter(sha=sha).first()
            found += [commit] if commit else []
            sha = commit.parents[0] if commit and commit.parents and not self.finding.pull else ""
        run = self.finding.first_run
        uploaded = [Commit(sha=run.sha, message=run.message)] if self.commit_range else []
        return [commit for commit in found or uploaded if commit.message]

    def _base(self, pull: int) -> tuple[Stream, QuerySet[Run]]:
        finding, stream = self.finding, self.finding.stream
        compared = PullComparison.objects.filter(repository=finding.repository, pull=pull, stream=stream)
        comparison = compared.select_related("base_run", "base_stream").first()
        base = (comparison.base_run if comparison else None) or finding.previous_run
        if not base:
            return stream, Run.objects.none()
        stream = (comparison.base_stream if comparison else None) or stream
        return stream, branch_runs(stream, base.branch).filter(position__lte=base.position)


def _last(runs: QuerySet[Run], count: int) -> list[str]:
    return list(runs.reverse().values_list("key", flat=True)[:count])
