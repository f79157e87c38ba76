"""What every event is told with: its items' names, what changed around them, and whose doing that makes it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from dashboard.analysis.model.environment import IMAGE_VERSION, MATRIX_VALUE, RUNNER_LABEL, Difference, differences
from dashboard.analysis.model.events import Event, ItemChange
from dashboard.analysis.model.history import ABSENT, History, Point
from dashboard.analysis.stats.robust import Ints
from dashboard.units import counted
from ingest.schema.kinds import KINDS
from ingest.schema.results import Json

# With both a new commit and a new environment, the environment is named when this share of the items changed.
BROAD_SHARE = 0.5
NAMED_CHANGES = 3
QUOTE_LENGTH = 200

_SUBJECTS = {
    MATRIX_VALUE: "a matrix value",
    RUNNER_LABEL: "the runner label",
    IMAGE_VERSION: "the runner image",
    "cpu": "the CPU",
}


@dataclass(frozen=True)
class Attribution:
    cause: str | None
    when: str  # ends a sentence: "at 1a2b3c4", or "when TORCH_VERSION went from 2.8 to 2.9"
    evidence: Json


def attribute(history: History, before: int, after: int, columns: Ints) -> Attribution:
    """What differs between the last point without a change in these items and the first with it."""
    old, new, moved = history.points[before], history.points[after], lasting_changes(history, before, after)
    evidence = evidence_between(old, new, moved)
    counted_items = (history.job[after] != ABSENT) & (history.kinds == history.kinds[columns[0]])
    broad = len(columns) > max(1, BROAD_SHARE * np.count_nonzero(counted_items))
    if moved and (old.sha == new.sha or broad):
        cause = "runner" if all(change.of_runner for change in moved) else "environment"
        return Attribution(cause, f"when {say_changes(moved)}", evidence)
    if old.sha == new.sha:
        return Attribution(None, "with no change of commit or of any recorded version", evidence)
    where = "in this pull request" if new.pull and new.pull != old.pull else f"between {old.sha[:7]} and {new.sha[:7]}"
    return Attribution("code", f"{where} (also, {say_changes(moved)})" if moved else where, evidence)


def lasting_changes(history: History, before: int, after: int) -> list[Difference]:
    return differences(history.points[: before + 1], history.points[after:])


def say_changes(moved: Sequence[Difference]) -> str:
    named = [
        f"{_SUBJECTS.get(d.key) or quote(d.key)} went from {quote(d.old)} to {quote(d.new)}"
        for d in moved[:NAMED_CHANGES]
    ]
    more = f" (and {len(moved) - len(named)} more)" if len(moved) > len(named) else ""
    return " and ".join(named) + more


def evidence_between(old: Point, new: Point, moved: Sequence[Difference]) -> Json:
    return {"before_sha": old.sha, "after_sha": new.sha, "environment": {d.key: [d.old, d.new] for d in moved}}


def item_change(
    history: History, column: int, before: float | None = None, after: float | None = None, note: str = ""
) -> ItemChange:
    return ItemChange(int(history.items[column]), history.names[column], before, after, history.params[column], note)


def columns_of(event: Event, history: History) -> Ints:
    """Where an earlier event's items stand in this history. Those that it lacks are left out."""
    return np.flatnonzero(np.isin(history.items, [change.item for change in event.items]))


def job_of(history: History, point: int, column: int) -> str:
    return history.points[point].jobs[max(int(history.job[point, column]), 0)].name


def name_items(history: History, columns: Sequence[int] | Ints) -> str:
    """`test_a`, `test_a and test_b`, or `12 tests (test_a, test_b, …)`."""
    names = [_label(history, column) for column in columns[:2]]
    if len(columns) <= 2:
        return " and ".join(names)
    kinds = np.unique(history.kinds[np.asarray(columns)])
    return f"{counted(len(columns), KINDS[kinds[0]] if len(kinds) == 1 else 'item')} ({', '.join(names)}, …)"


def _label(history: History, column: int) -> str:
    name, params = quote(history.names[column]), history.params[column]
    return f"{name} [{', '.join(params.values())}]" if params else name


def quote(text: object) -> str:
    """The first line of a user's text, short enough for a summary."""
    line = str(text).strip().partition("\n")[0].strip()
    return line if len(line) <= QUOTE_LENGTH else f"{line[: QUOTE_LENGTH - 1]}…"
