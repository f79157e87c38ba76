"""The findings and the long tables of a report, in Markdown."""

from collections.abc import Iterator
from dataclasses import dataclass

from dashboard.analysis.finding_types import TYPES, title_of
from dashboard.reports.report import WAIVING_STATES, Report
from dashboard.reports.text import code, folded, link, prose, table
from dashboard.units import counted, delta, duration, percent_change, quantity
from ingest.schema.names import source_of
from ingest.schema.results import Json

_NAMED_IN_A_SUMMARY = 2
_RATIO_FROM = 10


@dataclass(frozen=True)
class Room:
    """How much of each list to show."""

    findings: int
    rows: int


def findings(report: Report, room: Room) -> Iterator[str]:
    failures = report.own("failure")
    others = [finding for finding in report.own() if finding["type"] != "failure"]
    inherited = [finding for finding in report.findings if finding["inherited"]]
    flaky = [finding for finding in report.findings if finding["flaky"] and not finding["inherited"]]
    groups = [("Findings", others), ("New failures" if report.before else "Failures", failures)]
    for title, group in groups if report.verdict == "regression" else groups[::-1]:  # as the headline has it
        if group:
            yield f"#### {title}"
            yield from (block for finding in group[: room.findings] for block in _in_full(finding, report, room))
            yield _more(len(group) - room.findings, "finding")
    where = "on the base branch" if report.pull else "there before"
    for title, group in ((f"Inherited: already {where}", inherited), ("Flaky: can fail with no change", flaky)):
        if group:
            lines = "\n".join(f"- {_sentence(finding, report)}" for finding in group[: room.findings])
            yield folded(f"{title} ({len(group):,})", lines, _more(len(group) - room.findings, "finding"))


def _in_full(finding: Json, report: Report, room: Room) -> Iterator[str]:
    yield _sentence(finding, report)
    if finding["state"] in WAIVING_STATES:
        yield f"> A maintainer has {finding['state']} this."
    elif finding["advice"]:
        yield f"> **Next:** {prose(finding['advice'], _quoted_names(finding))}"
    items, count = finding["items"][: room.rows], max(len(finding["names"]), len(finding["items"]))
    if count > _NAMED_IN_A_SUMMARY and items:
        title = f"All {count:,} items" if len(items) == count else f"{len(items)} of the {count:,} items"
        yield folded(title, _items(items, finding["type"]))


def _sentence(finding: Json, report: Report) -> str:
    title = link(title_of(finding["type"], finding.get("title")), finding["url"])
    job, summary = finding["job"], finding["summary"]
    where = f" in {code(job)}" if report.pull and not summary.startswith(f"{job} ") else ""
    cause = f", cause: {finding['cause']}" if finding["cause"] and finding["type"] != "cache-miss" else ""
    return f"**{title}**{where}{cause}. {prose(summary, _quoted_names(finding))}"


def _quoted_names(finding: Json) -> list[str]:
    return [finding["job"], *map(_label, finding["items"][:_NAMED_IN_A_SUMMARY])]


def _items(items: list[Json], kind: str) -> str:
    if kind == "failure":
        return table(["Name", "Error"], "ll", ([_name(item), _quoted(item["note"])] for item in items))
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
    ranked = sorted(report.jobs, key=lambda job: (job.verdict != "regression", -abs(job.after - job.before)))
    rows = (
        [
            code(job.job),
            job.verdict,
            *_times({"before": job.before or None, "after": job.after or None}),
            (job.baseline.sha or "none")[:7] + " (pinned)" * job.baseline.pinned,
        ]
        for job in ranked[: room.rows]
    )
    listed = table(["Job", "Verdict", "Before", "After", "Change", "Baseline"], "llrrrl", rows)
    return folded(counted(len(ranked), "job"), listed, _more(len(ranked) - room.rows, "job"))


def _more(count: int, noun: str) -> str:
    return f"And {counted(count, f'more {noun}')}." if count > 0 else ""
