"""Failures as events."""

import numpy as np

from dashboard.analysis.explain.causes import Extent, diagnose, evidence_of
from dashboard.analysis.model.events import Event, ItemChange
from dashboard.analysis.model.history import FAILING_CODES, History
from dashboard.analysis.model.items import item_change, job_of, subject_of
from dashboard.analysis.stats.robust import Ints
from ingest.schema.columns import OUTCOME_CODES

_TIMEOUT = OUTCOME_CODES["timeout"]
_TIMED_OUT = "timed out"


def started(history: History, passed: int, attempts: range, columns: Ints) -> Event:
    """Items that passed at one point and fail in a later run."""
    items, first = _items(history, attempts, columns), attempts.start
    blame = diagnose(history, passed, first, columns, Extent.by_count(history, first, columns))
    evidence = evidence_of(history, passed, first, columns, blame)
    evidence |= {"sort": "new", "timeouts": sum(item.note == _TIMED_OUT for item in items)}
    return Event("failure", blame.cause, job_of(history, first, columns[0]), first, None, items, evidence=evidence)


def on_pull(history: History, attempts: range, sort: str, columns: Ints) -> Event:
    """`sort` is new, added (the base never ran them), inherited or flaky."""
    first = attempts.start
    if sort == "new":
        return started(history, first - 1, attempts, columns)
    sort = "no baseline" if sort == "added" and not first else sort
    event = Event("failure", "code" if sort == "added" else None, job_of(history, first, columns[0]), first, None)
    event.items, event.inherited, event.flaky = _items(history, attempts, columns), sort == "inherited", sort == "flaky"
    event.evidence = {"sort": sort, "subject": subject_of(history, columns)}
    return event


def flaky(history: History, first: int, failures: dict[int, int], spoiled: int, runs: int) -> Event:
    """`failures` counts, by column, the runs in which an item failed by chance; `spoiled` the runs with any."""
    columns = sorted(failures, key=lambda column: (-failures[column], history.names[column]))
    items = [item_change(history, column) for column in columns]
    evidence = {"sort": "flaky on branch", "subject": subject_of(history, columns), "failed_runs": spoiled}
    evidence |= {"runs": runs, "failures": [failures[column] for column in columns]}
    return Event("failure", None, job_of(history, first, columns[0]), first, None, items, evidence=evidence, flaky=True)


def _items(history: History, attempts: range, columns: Ints) -> list[ItemChange]:
    """Each item with the message of its last failure in these attempts."""
    outcomes = history.outcomes[attempts.start : attempts.stop].take(columns, axis=1)
    last = len(attempts) - 1 - np.isin(outcomes, FAILING_CODES)[::-1].argmax(axis=0)
    hung = (outcomes[last, np.arange(len(columns))] == _TIMEOUT).tolist()
    items = []
    for column, point, timeout in zip(columns.tolist(), (last + attempts.start).tolist(), hung, strict=True):
        details = history.details.get((point, column))
        note = _TIMED_OUT if timeout else details.get("message", "") if details else ""
        items.append(item_change(history, column, note=note))
    return items
