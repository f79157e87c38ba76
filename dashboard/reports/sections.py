"""The findings and the long tables of a report, in Markdown."""

from collections.abc import Iterator
from dataclasses import dataclass

from dashboard.analysis.finding_types import TYPES
from dashboard.findings.same_event import group_by_event
from dashboard.reports.report import WAIVING_STATES, JobReport, Report
from dashboard.reports.text import code, folded, link, prose, table
from dashboard.units import MISSING, counted, delta, duration, percent_change, quantity
from ingest.schema.names import source_of
from ingest.schema.results import Json

_NAMED_IN_A_SUMMARY = 2
_NAMED_JOBS = 3
_RATIO_FROM = 10


@dataclass(frozen=True)
class Room:
    """How much of each list to show."""

    findings: int
    rows: int


def findings(report: Report, room: Room) -> Iterator[str]:
    failures = _by_event(report.own("failure"))
    others = _by_event([finding for finding in report.own() if finding["type"] != "failure"])
    inherited = _by_event([finding for finding in report.findings if finding["inherited"]])
    flaky = _by_event([finding for finding in report.findings if finding["flaky"] and not finding["inherited"]])
    groups = [("Findings", others), ("New failures" if report.before else "Failures", failures)]
    for title, group in groups if report.verdict == "regression" else groups[::-1]:  # as the headline has it
        if group:
            yield f"#### {title}"
            advised: set[str] = set()
            for finding in group[: room.findings]:
                yield from _in_full(finding, report, room, advised)
            yield more(len(group) - room.findings, "finding")
    where = "on the base branch" if report.pull else "there before"
    for title, group in ((f"Inherited: already {where}", inherited), ("Flaky: can fail with no change", flaky)):
        if group:
            lines = "\n".join(f"- {_sentence(finding, report)}" for finding in group[: room.findings])
            yield folded(f"{title} ({len(group):,})", lines, more(len(group) - room.findings, "finding"))


def _by_event(findings: list[Json]) -> list[Json]:
    """The first finding of each event, with the event's `other_jobs`."""
    return [
        findings[first] | {"other_jobs": [findings[at]["job"] for at in others]}
        for first, *others in group_by_event(findings)
    ]


def _in_full(finding: Json, report: Report, room: Room, advised: set[str]) -> Iterator[str]:
    yield _sentence(finding, report)
    if finding["state"] in WAIVING_STATES:
        yield f"> A maintainer has {finding['state']} this."
    elif finding["advice"] and finding["advice"] not in advised:
        advised.add(finding["advice"])
        yield f"> **Next:** {prose(finding['advice'], _quoted_names(finding))}"
    items, count = finding["items"][: room.rows], max(len(finding["names"]), len(finding["items"]))
    if finding["type"] == "failure" and count <= _NAMED_IN_A_SUMMARY and any(item["note"] for item in items):
        yield _items(items, "failure")
    elif count > _NAMED_IN_A_SUMMARY and items:
        title = f"All {count:,} items" if len(items) == count else f"{len(items)} of the {count:,} items"
        yield folded(title, _items(items, finding["type"]))


def _sentence(finding: Json, report: Report) -> str:
    title = link(finding["title"], finding["url"])
    job, summary = finding["job"], finding["summary"]
    where = f" in {code(job)}" if report.pull and not summary.startswith(f"{job} ") else ""
    cause = f", cause: {finding['cause']}" if finding["cause"] and finding["type"] != "cache-miss" else ""
    others = finding["other_jobs"]
    named = ", ".join(map(code, others[:_NAMED_JOBS])) + (
        f" and {len(others) - _NAMED_JOBS:,} more" * (len(others) > _NAMED_JOBS)
    )
    also = f" The same in {named}." if others else ""
    return f"**{title}**{where}{cause}. {prose(summary, _quoted_names(finding))}{also}"


def _quoted_names(finding: Json) -> list[str]:
    return [finding["job"], *map(_label, finding["items"][:_NAMED_IN_A_SUMMARY])]


def _items(items: list[Json], kind: str) -> str:
    if kind == "failure":
        errors = ([_name(item), _quoted(item["note"])] for item in items)
        return table(["Name", "Error" * any(item["note"] for item in items)], "ll", errors)
    if TYPES[kind].counts:
        rows = (
            [_name(i), *(quantity(i[side], TYPES[kind].unit) for side in ("before", "after")), _quoted(i["note"])]
            for i in items
        )
        return table(["Name", "Before", "After", "Reason" * any(i["note"] for i in items)], "lrrl", rows)
    return table(["Name", "Before", "After", "Change"], "lrrr", ([_name(item), *_times(item)] for item in items))


def _quoted(note: str) -> str:
    return code(note) if note else ""


def _label(item: Json) -> str:
    return f"{item['name']} [{', '.join(item['params'].values())}]" if item["params"] else source_of(item["name"])


def _name(item: Json) -> str:
    return code(_label(item))


def _times(item: Json) -> list[str]:
    before, after = item["before"], item["after"]
    return [duration(before), duration(after), change(before, after)]


def change(before: float | None, after: float | None) -> str:
    """`+1m 44s (+19%)`, or `+56.9 s (290×)`."""
    seconds = delta((after or 0) - (before or 0))
    if not before or after is None:
        return seconds
    ratio = after / before
    return f"{seconds} ({f'{ratio:,.0f}×' if ratio >= _RATIO_FROM else percent_change(before, after)})"


def largest_deltas(report: Report, room: Room) -> str:
    rows = [(job, item) for job in report.jobs if job.before for item in job.deltas]
    rows = sorted(rows, key=lambda row: -abs((row[1]["after"] or 0) - (row[1]["before"] or 0)))[: room.rows]
    if not rows:
        return ""
    several = len(report.jobs) > 1
    header = ["Name", *["Job"] * several, "Before", "After", "Change", "Note"]
    cells = ([_name(item), *[code(job.job)] * several, *_times(item), prose(item["note"])] for job, item in rows)
    return folded("Largest differences, noise included", table(header, "l" * (1 + several) + "rrrl", cells))


def jobs(report: Report, room: Room) -> str:
    if len(report.jobs) < 2 or not room.rows:
        return ""
    urgency = {"regression": 0, "inconclusive": 1}
    ranked = sorted(report.jobs, key=lambda job: (not job.compared, urgency.get(job.verdict, 2), -abs(job.change)))
    header = ["Job", "Verdict", "Usual", "This run", "Change", "Detectable", "Past runs flagged", "Baseline"]
    listed = table(header, "llrrrrrl", map(_job_row, ranked[: room.rows]))
    listed += "\n\nTimes are wall times, unless marked. “Detectable” is the smallest slowdown that one run can detect."
    return folded(counted(len(ranked), "job"), listed, more(len(ranked) - room.rows, "job"))


def _job_row(job: JobReport) -> list[str]:
    before, after = (job.wall_before, job.wall_after) if job.wall_after else (job.before or None, job.after or None)
    return [
        code(job.job),
        job.verdict if job.compared else "no baseline",
        duration(before),
        duration(after) + ("" if job.wall_after else " (summed)"),
        change(before, after) if before else MISSING,
        f"+{job.smallest_change:.0%}" if job.smallest_change else MISSING,
        f"{job.past_runs_flagged:,} of {job.past_runs:,}" if job.past_runs else MISSING,
        (job.baseline.sha or "none")[:7] + " (pinned)" * job.baseline.pinned,
    ]


def more(count: int, noun: str) -> str:
    return f"And {counted(count, f'more {noun}')}." if count > 0 else ""
