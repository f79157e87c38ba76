"""The two sentences that an author must read: what happened, and whether to act. Neither holds anyone's names."""

from dataclasses import dataclass

from dashboard.analysis.finding_types import REGRESSING_TYPES
from dashboard.reports.report import Report
from dashboard.units import counted, duration
from ingest.schema.results import Json

NOTABLE_SHARE = 0.1  # of the time before
NOTABLE_SECONDS = 1.0

_NOT_THE_CODE = {"environment": "the environment changed", "runner": "it ran on another kind of runner"}
_EXPLAINED_BY = {  # when time rose, and when it fell
    "runner": ("the runner was slower", "the runner was faster"),
    "cache": ("less came from the cache", "more came from the cache"),
    "added": ("of what was added",) * 2,
    "removed": ("of what was removed or did not run",) * 2,
}


@dataclass(frozen=True)
class Headline:
    sign: str
    headline: str
    action: str


def word_verdict(report: Report) -> Headline:
    if report.verdict == "regression":
        return _regression(report)
    if failures := report.own("failure"):
        return _failures(report, failures)
    if report.verdict == "improvement":
        return _improvement(report)
    if report.verdict == "inconclusive":
        return Headline("⚪", f"No verdict: {_why_inconclusive(report)}", _no_action(report))
    so_far = " so far" if report.running or report.outdated else ""
    return Headline("✅", f"No slowdown from this {_subject(report)}{so_far}", _no_action(report))


def _subject(report: Report) -> str:
    return "pull request" if report.pull else "change"


def _lost(findings: list[Json]) -> float:
    return sum(finding["seconds_lost"] or 0 for finding in findings)


def _regression(report: Report) -> Headline:
    slower, causes = report.own("regression"), {finding["cause"] for finding in report.own(*REGRESSING_TYPES)}
    reason = " and ".join(words for cause, words in _NOT_THE_CODE.items() if cause in causes)
    action = "**Action needed:** fix it, or say why it is worth the cost."
    if not slower:
        titles = report.titles("graph-breaks")
        what = titles[0].lower() if len(titles) == 1 else "graph breaks and recompiles"
        headline = f"New {what} in {counted(_items(report.own('graph-breaks')), 'test')}"
    elif "code" in causes:
        headline = f"Slower: this {_subject(report)} costs {duration(_lost(slower))} a run"
    else:
        headline = f"Slower by {duration(_lost(slower))} a run" + (f": {reason}" if reason else "")
    if "code" not in causes:
        action = f"**Please check** whether this {_subject(report)} brought that about."
    if failing := _items(report.own("failure")):
        action += f" It also has {counted(failing, 'new failure')}."
    if (cold := report.breakdown["cache"]) > 0 and _is_notable(cold, report):
        action += f" Another {duration(cold)} went to cold compiles, and is not counted against it."
    if not report.blocking:
        return Headline("🟡", headline, "No action needed on timing: a maintainer has accepted or dismissed this.")
    return Headline("🔴", headline, action)


def _improvement(report: Report) -> Headline:
    gains, action = report.own("improvement"), "No action needed."
    split = any(item["note"] == "split" for finding in gains for item in finding["items"])
    if split and report.after > report.before:
        action += " Summed time rose, but the new parts compile side by side, so the build ends sooner."
    return Headline("🟢", f"Faster: this {_subject(report)} saves {duration(-_lost(gains))} a run", action)


def _failures(report: Report, failures: list[Json]) -> Headline:
    if report.pull and not report.baseline.sha:
        headline = f"{counted(_items(failures), 'failure')}, and no baseline to compare with"
    else:
        timing = "" if report.verdict == "inconclusive" else ", and no slowdown"
        headline = f"{counted(_items(failures), 'new failure')}{timing}"
    return Headline("🟠", headline, "**Action needed:** look at what failed.")


def _items(findings: list[Json]) -> int:
    return len({name for finding in findings for name in finding["names"]}) or len(findings)


def _why_inconclusive(report: Report) -> str:
    if not any(job.after for job in report.jobs):
        return "nothing was measured" if report.without_data or not report.pull else "no results yet"
    if report.pull and not report.baseline.sha:
        return "there is no baseline to compare with"
    return "nothing in these runs is comparable"


def _no_action(report: Report) -> str:
    tip = ", but a finding below could save time" if report.own("bottleneck", "slow-shard") else ""
    return f"No action needed{tip}.{_why_the_total_moved(report)}"


def _is_notable(seconds: float, report: Report) -> bool:
    return bool(report.before) and abs(seconds) >= max(NOTABLE_SHARE * report.before, NOTABLE_SECONDS)


def _why_the_total_moved(report: Report) -> str:
    """So that no one goes looking for it in the diff."""
    change, parts = report.after - report.before, report.breakdown
    if not _is_notable(change, report):
        return ""
    part = max(parts, key=lambda name: parts[name] * change)
    if part == "cache" and any(finding["type"] == "cache-miss" for finding in report.findings):
        reason = "the cache was cold"
    elif part in _EXPLAINED_BY:
        reason = _EXPLAINED_BY[part][change < 0]
    elif report.baseline.pinned and any(finding["inherited"] for finding in report.findings):
        reason = "the base branch has changed since the pin"
    else:
        return " The difference cannot be told from noise." if report.verdict == "neutral" else ""
    return f" It took {'longer' if change > 0 else 'less time'} because {reason}."
