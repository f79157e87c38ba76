"""Whether two runs of a job did the same work in the same surroundings."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from dashboard.analysis.model.history import History
from dashboard.facts.snapshots import Snapshot
from ingest.schema.columns import OUTCOME_NAMES

LISTED_ITEMS = 20


@dataclass(frozen=True)
class Unlike:
    """An item that only one side has, or that ended differently."""

    item: int
    name: str
    params: dict[str, str] | None
    before: str
    after: str


@dataclass
class ItemDifferences:
    shared: int = 0
    added: int = 0
    removed: int = 0
    changed: int = 0
    listed: list[Unlike] = field(default_factory=list)

    def __add__(self, other: "ItemDifferences") -> "ItemDifferences":
        """The counts of both."""
        return ItemDifferences(
            self.shared + other.shared,
            self.added + other.added,
            self.removed + other.removed,
            self.changed + other.changed,
        )

    @property
    def unlike(self) -> int:
        return self.added + self.removed + self.changed


@dataclass(frozen=True)
class Moved:
    """A fact of the environment that differs. An empty value was not recorded."""

    key: str
    before: str
    after: str


def compare_items(history: History, limit: int | None = LISTED_ITEMS) -> ItemDifferences:
    """The history's first point against its last. Steps count only where there is nothing finer."""
    present = history.present()[[0, -1]] & history.summed()
    both = present[0] & present[1]
    changed = np.flatnonzero(both & (history.outcomes[0] != history.outcomes[-1]))
    changed = changed[np.argsort(~history.failing()[-1, changed], kind="stable")]
    added, removed = np.flatnonzero(present[1] & ~both), np.flatnonzero(present[0] & ~both)

    def outcome(side: int, column: int) -> str:
        return OUTCOME_NAMES[history.outcomes[side, column]] or "ran" if present[side, column] else "absent"

    listed = [
        Unlike(int(history.items[c]), history.names[c], history.params[c], outcome(0, c), outcome(-1, c))
        for c in np.concatenate([changed, removed, added])[:limit].tolist()
    ]
    return ItemDifferences(int(both.sum()), len(added), len(removed), len(changed), listed)


def compare_environments(pairs: Sequence[tuple[Snapshot, Snapshot]]) -> tuple[dict[Moved, list[str]], int]:
    """Each difference with the jobs that show it, and how many facts are the same everywhere."""
    moved: dict[Moved, list[str]] = {}
    keys: set[str] = set()
    for before, after in pairs:
        old, new = before.environment, after.environment
        keys |= old.keys() | new.keys()
        for key in sorted(old.keys() | new.keys()):
            if old.get(key) != new.get(key):
                moved.setdefault(Moved(key, old.get(key, ""), new.get(key, "")), []).append(after.stream.name)
    ordered = sorted(moved, key=lambda fact: not (fact.before and fact.after))
    return {fact: moved[fact] for fact in ordered}, len(keys - {fact.key for fact in moved})
