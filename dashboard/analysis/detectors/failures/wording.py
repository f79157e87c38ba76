"""How failures are worded."""

import numpy as np

from dashboard.analysis.explain.causes import Extent, diagnose
from dashboard.analysis.explain.wording import evidence_of, job_of, name_items, quote, say_when
from dashboard.analysis.model.events import Event, ItemChange
from dashboard.analysis.model.history import FAILING_CODES, History
from dashboard.analysis.model.items import item_change
from dashboard.analysis.stats.robust import Ints
from dashboard.units import counted
from ingest.schema.columns import OUTCOME_CODES

_TIMEOUT = OUTCOME_CODES["timeout"]
_TIMED_OUT = "timed out"
_ADVICE = {
    "code": "Fix or revert the change; the job's log has the whole error.",
    "environment": "Pin the earlier version to confirm it, then report it upstream or adapt to it.",
    "runner": "Run the job on its earlier runner to confirm it.",
    None: "Re-run the job: if it fails again, look for something outside the repository that changed.",
}
_FLAKY_ADVICE = "Fix or quarantine what is flaky: each such failure costs a re-run."


def started(history: History, passed: int, attempts: range, columns: Ints) -> Event:
    """Items that passed at one point and fail in a later run."""
    items, first = _items(history, attempts, columns), attempts.start
    blame = diagnose(history, passed, first, columns, Extent.by_count(history, first, columns))
    timeouts = sum(item.note == _TIMED_OUT for item in items)
    verb = "time out" if timeouts == len(items) else "fail or time out" if timeouts else "fail"
    summary = (
        f"{name_items(history, columns)} started to {verb} {say_when(history, passed, first, blame)}{_message(items)}"
    )
    job, evidence = (
        job_of(history, attempts.start, columns[0]),
        evidence_of(history, passed, first, blame) | {"timeouts": timeouts},
    )
    advice = _ADVICE[blame.cause]
    return Event("failure", blame.cause, job, attempts.start, None, summary, advice, items, evidence=evidence)


def on_pull(history: History, attempts: range, sort: str, columns: Ints) -> Event:
    """`sort` is new, added (the base never ran them), inherited or flaky."""
    if sort == "new":
        return started(history, attempts.start - 1, attempts, columns)
    items, names = _items(history, attempts, columns), name_items(history, columns)
    event = Event("failure", None, job_of(history, attempts.start, columns[0]), attempts.start, None, "", items=items)
    if sort == "inherited":
        event.summary, event.inherited = f"{names} failed, as on the base branch{_message(items)}", True
        event.advice = "Nothing to do here. Rebase once the base branch is fixed."
    elif sort == "flaky":
        event.summary, event.flaky = f"{names} failed, but can pass or fail with no change{_message(items)}", True
        event.advice = "Re-run the job if it is still red."
    elif attempts.start:
        event.summary = f"{names} failed, and did not run on the base branch{_message(items)}"
        event.cause, event.advice = "code", _ADVICE["code"]
    else:
        event.summary = f"{names} failed, and there is no baseline to say whether that is new{_message(items)}"
    return event


def flaky(history: History, first: int, failures: dict[int, int], spoiled: int, runs: int) -> Event:
    """`failures` counts, by column, the runs in which an item failed by chance; `spoiled` the runs with any."""
    columns = sorted(failures, key=lambda column: (-failures[column], history.names[column]))
    items = [item_change(history, column, note=f"failed in {failures[column]} of {runs} runs") for column in columns]
    summary = (
        f"{name_items(history, columns)} {'is' if len(columns) == 1 else 'are'} flaky, "
        f"failing in {spoiled} of {counted(runs, 'run')} and passing again with no fix."
    )
    job, evidence = job_of(history, first, columns[0]), {"failed_runs": spoiled, "runs": runs}
    return Event("failure", None, job, first, None, summary, _FLAKY_ADVICE, items, evidence=evidence, flaky=True)


def _items(history: History, attempts: range, columns: Ints) -> list[ItemChange]:
    """Each item with the message of its last failure in these attempts."""
    outcomes = history.outcomes[attempts.start : attempts.stop].take(columns, axis=1)
    last = len(attempts) - 1 - np.isin(outcomes, FAILING_CODES)[::-1].argmax(axis=0)
    hung = (outcomes[last, np.arange(len(columns))] == _TIMEOUT).tolist()
    items = []
    for column, point, timeout in zip(columns.tolist(), (last + attempts.start).tolist(), hung, strict=True):
        details = history.details.get((point, column))
        note = _TIMED_OUT if timeout else quote(details.get("message", "")) if details else ""
        items.append(item_change(history, column, note=note))
    return items


def _message(items: list[ItemChange]) -> str:
    """Ends the summary, with the error where most of the items share it."""
    note = items[0].note
    shared = note not in ("", _TIMED_OUT) and sum(item.note == note for item in items) > len(items) / 2
    return f": {note}" if shared else "."
