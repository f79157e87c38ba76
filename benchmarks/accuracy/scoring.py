"""Holds the analysis of generated histories against the faults that were planted in them."""

from collections import Counter
from collections.abc import Iterable

from benchmarks.accuracy.generator import SORTS, Fault, Job
from dashboard.analysis.branch import judge_branch
from dashboard.analysis.compare import compare
from dashboard.analysis.model.context import Context
from dashboard.analysis.model.events import Event

MARGIN_RUNS = 3
STEP_TYPES = ("regression", "improvement")


def score(seeds: Iterable[int]) -> dict[str, tuple[int, int]]:
    """Each figure as a count and what it is out of."""
    counts: Counter[str] = Counter()
    for job in (Job(sort, seed) for seed in seeds for sort in SORTS):
        _score_branch(job, counts)
        _score_pulls(job, counts)
    return {
        "Precision on main": (counts["step found"], counts["step reported"]),
        "Recall on main": (counts["step found"], counts["step planted"]),
        "Exact commit": (counts["step exact"], counts["step found"]),
        "Right cause": (counts["step cause"], counts["step found"]),
        "Cache-miss precision": (counts["miss found"], counts["miss reported"]),
        "Cache-miss recall": (counts["miss found"], counts["miss planted"]),
        "Clean pull requests flagged": (counts["clean flagged"], counts["clean"]),
        "Slow pull requests caught": (counts["slow caught"], counts["slow"]),
    }


def _score_branch(job: Job, counts: Counter[str]) -> None:
    events = judge_branch(job.main(), Context())
    for label, types in (("step", STEP_TYPES), ("miss", ("cache-miss",))):
        left = [event for event in events if event.type in types]
        counts[f"{label} reported"] += len(left)
        for fault in (fault for fault in job.faults if fault.type in types):
            counts[f"{label} planted"] += 1
            if event := next((event for event in left if _shows(event, fault)), None):
                left.remove(event)
                counts[f"{label} found"] += 1
                counts[f"{label} exact"] += event.first == fault.run
                counts[f"{label} cause"] += event.cause == fault.cause


def _shows(event: Event, fault: Fault) -> bool:
    named = not fault.items or any(item.item in fault.items for item in event.items)
    return event.type == fault.type and abs(event.first - fault.run) <= MARGIN_RUNS and named


def _score_pulls(job: Job, counts: Counter[str]) -> None:
    for pull in job.pulls():
        events = compare(pull.history, len(pull.history.points) - 1, Context()).events
        blamed = {item.item for e in events if e.type == "regression" and not e.inherited for item in e.items}
        if pull.slowed:
            counts.update({"slow": 1, "slow caught": bool(blamed & pull.slowed)})
        else:
            counts.update({"clean": 1, "clean flagged": bool(blamed)})
