"""What the analysis concluded, in words and as it is stored. No Django, so that `diff` can share it."""

from dashboard.analysis.finding_types import title_of
from dashboard.analysis.model.events import Comparison, Event, ItemChange
from dashboard.reports.report import JobReport
from dashboard.wording.findings import PULL_REQUEST, word, worded_items
from dashboard.wording.remarks import word_remark
from ingest.schema.results import Json
from ingest.schema.validation import clean_json, clean_text

REPORTED_ITEMS = 200  # of each finding in a report; a stored one's row has them all


def rounded(seconds: float | None) -> float | None:
    """To the millisecond, as measurements are. NaN is no JSON."""
    return round(float(seconds), 3) if seconds is not None and seconds == seconds else None


def item_json(item: ItemChange) -> Json:
    figures = {"before": rounded(item.before), "after": rounded(item.after)}
    return {"item": int(item.item), "name": item.name, **figures, "params": item.params, "note": item.note}


def content_of(event: Event, sides: Json = PULL_REQUEST) -> Json:
    """The fields of its `Finding`."""
    words = word(event, sides)
    return {
        "type": event.type,
        "cause": event.cause or "",
        "job": event.job,
        **{name: rounded(getattr(event, name)) for name in ("before", "after", "seconds_lost", "paid_share")},
        "own_title": words.title,
        "summary": clean_text(words.summary),
        "advice": clean_text(words.advice),
        "items": [item_json(item) for item in worded_items(event)],
        "evidence": clean_json(event.evidence),
        "flaky": bool(event.flaky),
        "withdrawn": False,
    }


def figures_of(found: Comparison) -> Json:
    """The fields that a `PullComparison` and a `JobReport` share."""
    return {
        **{name: rounded(getattr(found, name)) for name in ("before", "after", "wall_before", "wall_after")},
        **{
            name: getattr(found, name)
            for name in ("verdict", "reason", "smallest_change", "past_runs", "past_runs_flagged")
        },
        "breakdown": {part: rounded(seconds) for part, seconds in found.breakdown.items()},
        "deltas": [item_json(item) for item in found.deltas],
        "notes": clean_json(list(dict.fromkeys(map(word_remark, found.notes)))),
        "doubts": clean_json(list(map(word_remark, found.doubts))),
    }


def unstored_report(job: str, found: Comparison, sides: Json = PULL_REQUEST) -> JobReport:
    """For two runs or two files, whose findings have no row."""
    return JobReport(job, findings=[_unstored(event, sides) for event in found.events], **figures_of(found))


def _unstored(event: Event, sides: Json) -> Json:
    content = content_of(event, sides)
    kept = ("type", "job", "before", "after", "seconds_lost", "paid_share", "summary", "flaky")
    return dict.fromkeys(("id", "workflow", "run", "sha", "pull", "url")) | {
        **{name: content[name] for name in kept},
        "state": "open",
        "title": title_of(event.type, content["own_title"]),
        "cause": event.cause,
        "names": list(dict.fromkeys(item.name for item in event.items)),
        "advice": "" if event.inherited else content["advice"],
        "inherited": event.inherited,
        "items": content["items"][:REPORTED_ITEMS],
    }
