"""What every event is told with: its items' names, and what changed around them."""

from collections.abc import Sequence

import numpy as np

from dashboard.analysis.explain.causes import Diagnosis
from dashboard.analysis.model.environment import IMAGE_VERSION, MATRIX_VALUE, RUNNER_LABEL, Difference
from dashboard.analysis.model.history import History, Point
from dashboard.analysis.stats.robust import Ints
from dashboard.units import counted
from ingest.schema.kinds import KINDS
from ingest.schema.names import source_of
from ingest.schema.results import Json

MOST_NAMED = 3  # in one sentence
MOST_TOLD = 2  # of what takes a clause each, such as reasons
MOST_KEPT = 20  # as evidence, for a page
QUOTE_LENGTH = 200

_SUBJECTS = {
    MATRIX_VALUE: "a matrix value",
    RUNNER_LABEL: "the runner label",
    IMAGE_VERSION: "the runner image",
    "cpu": "the CPU",
}


def say_when(history: History, previous: int, first: int, diagnosis: Diagnosis) -> str:
    """Ends a sentence: "between 1a2b3c4 and 5d6e7f8", or "when TORCH_VERSION went from 2.8 to 2.9"."""
    old, new, moved = history.points[previous], history.points[first], say_changes(diagnosis.differences)
    if diagnosis.cause in ("environment", "runner") and moved:
        return f"when {moved}"
    if diagnosis.same_commit:
        return "with no change of commit or of any recorded version"
    where = "in this pull request" if new.pull and new.pull != old.pull else f"between {old.sha[:7]} and {new.sha[:7]}"
    if diagnosis.files:
        where += f", with a change to {say_files(diagnosis.files)}"
    return f"{where} (also, {moved})" if moved else where


def say_files(paths: Sequence[str]) -> str:
    more = f" and {len(paths) - MOST_NAMED:,} more" if len(paths) > MOST_NAMED else ""
    return ", ".join(map(quote, paths[:MOST_NAMED])) + more


def say_reasons(reasons: Sequence[str]) -> str:
    more = f" (and {len(reasons) - MOST_TOLD:,} more)" if len(reasons) > MOST_TOLD else ""
    return "; ".join(reason.rstrip(".") for reason in reasons[:MOST_TOLD]) + more


def say_changes(moved: Sequence[Difference]) -> str:
    named = [
        f"{_SUBJECTS.get(d.key) or quote(d.key)} went from {quote(d.old)} to {quote(d.new)}" for d in moved[:MOST_NAMED]
    ]
    more = f" (and {len(moved) - len(named)} more)" if len(moved) > len(named) else ""
    return " and ".join(named) + more


def evidence_of(history: History, previous: int, first: int, diagnosis: Diagnosis) -> Json:
    evidence: Json = {
        "before_sha": history.points[previous].sha,
        "after_sha": history.points[first].sha,
        "environment": {moved.key: [moved.old, moved.new] for moved in diagnosis.differences},
    }
    optional = {"files": diagnosis.files[:MOST_KEPT], "hit_rate": list(diagnosis.hit_rates or ())}
    return evidence | {key: value for key, value in optional.items() if value}


def job_of(history: History, point: int, column: int) -> str:
    return history.points[point].jobs[max(int(history.job[point, column]), 0)].name


def name_job_time(point: Point) -> str:
    return "The shards' summed time" if len(point.jobs) > 1 else "The job's time"


def name_items(history: History, columns: Sequence[int] | Ints) -> str:
    """`test_a`, `test_a and test_b`, or `12 tests (test_a, test_b, …)`."""
    names = [_label(history, column) for column in columns[:2]]
    if len(columns) <= 2:
        return " and ".join(names)
    return f"{count_items(history, columns)} ({', '.join(names)}, …)"


def count_items(history: History, columns: Sequence[int] | Ints) -> str:
    kinds = np.unique(history.kinds[np.asarray(columns)])
    return counted(len(columns), KINDS[kinds[0]] if len(kinds) == 1 else "item")


def _label(history: History, column: int) -> str:
    name, params = quote(source_of(history.names[column])), history.params[column]
    return f"{name} [{', '.join(params.values())}]" if params else name


def quote(text: object) -> str:
    """The first line of a user's text, short enough for a summary."""
    line = str(text).strip().partition("\n")[0].strip()
    return line if len(line) <= QUOTE_LENGTH else f"{line[: QUOTE_LENGTH - 1]}…"
