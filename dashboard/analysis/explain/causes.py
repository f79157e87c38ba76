"""Why something changed: the one rule for times, graph breaks and failures. A cause needs evidence; else it is None."""

from dataclasses import dataclass, field

import numpy as np

from dashboard.analysis.model.cache_facts import fetching_steps
from dashboard.analysis.model.changed_files import ChangedFiles, changed_in
from dashboard.analysis.model.environment import Difference, differences
from dashboard.analysis.model.history import History
from dashboard.analysis.model.items import subject_of
from dashboard.analysis.stats.amounts import LARGEST_ITEMS, MOST_KEPT, SEVERAL_ITEMS
from dashboard.analysis.stats.robust import Ints
from ingest.schema.kinds import Level
from ingest.schema.results import Json

BROAD_SHARE = 0.5  # of the items, or of their time


@dataclass(frozen=True)
class Extent:
    """How much of its job a change touched."""

    broad: bool
    everything: bool = False  # nothing stood still to show that the runner is the same

    @classmethod
    def by_count(cls, history: History, point: int, columns: Ints) -> "Extent":
        peers = int(np.count_nonzero(history.present()[point] & (history.kinds == history.kinds[columns[0]])))
        return cls(broad=len(columns) >= max(min(SEVERAL_ITEMS, peers), BROAD_SHARE * peers))


@dataclass
class Diagnosis:
    cause: str | None
    differences: list[Difference] = field(default_factory=list)  # the most telling first
    same_commit: bool = False
    changed: ChangedFiles | None = None
    files: list[str] = field(default_factory=list)  # the changed files that the cause points to
    hit_rates: tuple[float, float] | None = None
    language: str = ""  # whose hit rates those are, if not all calls'
    same_work: bool = False  # its units' memory and includes did not move
    nothing_recorded: bool = False  # that could rule any cause in or out

    @property
    def by_luck(self) -> bool:
        """Which CPU a job gets, and the week's image, are nobody's choice."""
        blamed = self.cause in ("environment", "runner") and not self.files
        return blamed and all(difference.by_luck for difference in self.differences)

    @property
    def only_documentation(self) -> bool:
        return bool(self.changed and self.changed.only_documentation)


def diagnose(history: History, previous: int, first: int, columns: Ints, extent: Extent) -> Diagnosis:
    """`previous` is the last point without the change in these items, and `first` the first with it."""
    old, new = history.points[previous], history.points[first]
    on_pull = bool(new.pull) and new.pull != old.pull
    found = Diagnosis(
        cause=None,
        differences=differences(history.points[: previous + 1], history.points[first:]),
        same_commit=bool(new.sha) and old.sha == new.sha,
        changed=changed_in([new] if on_pull else history.points[previous + 1 : first + 1]),
    )
    names = [history.names[column] for column in columns[:LARGEST_ITEMS].tolist()]
    bearing = found.changed.bearing_on(names) if found.changed else []
    code_stood_still = found.same_commit or (found.changed is not None and not found.changed.source)
    fetching = bool(len(columns) and fetching_steps(history)[columns].all())
    new_compiler = any(difference.of_compiler for difference in found.differences)
    found.nothing_recorded = not found.changed and not _rivals_can_show(history, first, columns)

    if found.differences and (extent.broad or code_stood_still or fetching or (new_compiler and not bearing)):
        found.cause = "runner" if found.differences[0].of_runner else "environment"
    elif found.same_commit or found.only_documentation:
        found.cause = None
    elif bearing:
        found.cause, found.files = "code", bearing
    elif found.changed and found.changed.surroundings and (code_stood_still or extent.broad or fetching):
        found.cause, found.files = "environment", found.changed.surroundings
    elif found.changed and found.changed.lone_build_file:
        # One run in which everything is slower may have had a slow runner.
        found.cause = "environment" if fetching else None if extent.everything and on_pull else "code"
        found.files = found.changed.lone_build_file
    elif not (extent.everything or fetching or found.nothing_recorded):
        found.cause = "code"
    return found


def _rivals_can_show(history: History, point: int, columns: Ints) -> bool:
    """A test or unit has its neighbours, which met the same runner, cache and versions. A step has none, so something
    must have been recorded, and stood still."""
    if history.at_level(Level.FINE)[columns].any():
        return True
    return any(job.environment or job.caches for job in history.points[point].jobs)


def evidence_of(history: History, previous: int, first: int, columns: Ints, diagnosis: Diagnosis) -> Json:
    old, new = history.points[previous], history.points[first]
    unknown = {
        "same work": diagnosis.same_work,
        "only documentation": diagnosis.only_documentation,
        "nothing recorded": diagnosis.nothing_recorded,
    }
    optional = {
        "files": diagnosis.files[:MOST_KEPT],
        "hit_rate": list(diagnosis.hit_rates or ()),
        "language": diagnosis.language,
        "unknown": next(filter(unknown.get, unknown), None),
    }
    return {
        "subject": subject_of(history, columns),
        "before_sha": old.sha,
        "after_sha": new.sha,
        "same_commit": diagnosis.same_commit,
        "on_pull": bool(new.pull) and new.pull != old.pull,
        "environment": {moved.key: [moved.old, moved.new] for moved in diagnosis.differences},
    } | {key: value for key, value in optional.items() if value}
