"""The two sentences that an author must read: what happened, and whether to act. Neither holds anyone's names."""

from dataclasses import dataclass

from dashboard.reports.report import REGRESSING_TYPES, Report
from dashboard.units import counted, duration
from ingest.results import Json

NOTABLE_SHARE = 0.1  # of the time before
NOTABLE_SECONDS = 1.0

_NOT_THE_CODE = {"environment": "the environment changed", "runner": "it ran on another kind of runner"}
_EXPLAINED_BY = {
    "runner": "the runner was {slower}",
    "cache": "the cache was {colder}",
    "added": "new items add time",
    "removed": "removed items save time",
}


@dataclass(frozen=True)
class Verdict:
    sign: str
    headline: str
    action: str


def word_verdict(report: Report) -> Verdict:
    if report.verdict == "regression":
        return _regression(report)
    if failures := report.own("failure"):
        return _failures(report, failures)
    if report.verdict == "improvement":
        saved = duration(-_lost(report.own("improvement")))
        return Verdict("🟢", f"Faster: this {_subject(report)} saves {saved} a run", "No action needed.")
    if report.verdict == "inconclusive":
        return Verdict("⚪", f"No verdict: {_why_inconclusive(report)}", "No action needed.")
    so_far = " so far" if report.running or report.outdated else ""
    return Verdict("✅", f"No slowdown from this {_subject(report)}{so_far}", _neutral_action(report))


def _subject(report: Report) -> str:
    return "pull request" if report.pull else "change"


def _lost(findings: list[Json]) -> float:
    return sum(finding["seconds_lost"] or 0 for finding in findings)


def _regression(report: Report) -> Verdict:
    slower, causes = report.own("regression"), {finding["cause"] for finding in report.own(*REGRESSING_TYPES)}
    reason = " and ".join(words for cause, words in _NOT_THE_CODE.items() if cause in causes)
    action = "**Action needed:** fix it, or say why it is worth the cost."
    if not slower:
        headline = f"New graph breaks or recompiles in {counted(_items(report.own('graph-breaks')), 'test')}"
    elif "code" in causes:
        headline = f"Slower: this {_subject(report)} costs {duration(_lost(slower))} a run"
    else:
        headline = f"Slower by {duration(_lost(slower))} a run" + (f": {reason}" if reason else "")
    if "code" not in causes:
        action = f"**Please check** whether this {_subject(report)} brought that about."
    if failing := _items(report.own("failure")):
        action += f" It also has {counted(failing, 'new failure')}."
    if not report.blocking:
        return Verdict("🟡", headline, "No action needed on timing: a maintainer has accepted or dismissed this.")
    return Verdict("🔴", headline, action)


def _failures(report: Report, failures: list[Json]) -> Verdict:
    if report.pull and not report.baseline.sha:
        headline = f"{counted(_items(failures), 'failure')}, and no baseline to compare with"
    else:
        timing = "" if report.verdict == "inconclusive" else ", and no slowdown"
        headline = f"{counted(_items(failures), 'new failure')}{timing}"
    return Verdict("🟠", headline, "**Action needed:** look at what failed.")


def _items(findings: list[Json]) -> int:
    return len({name for finding in findings for name in finding["names"]}) or len(findings)


def _why_inconclusive(report: Report) -> str:
    if not any(job.after for job in report.jobs):
        return "nothing was measured" if report.without_data or not report.pull else "no results yet"
    if report.pull and not report.baseline.sha:
        return "there is no baseline to compare with"
    return "nothing in these runs is comparable"


def _neutral_action(report: Report) -> str:
    """Says why the total moved, when it did, so that no one goes looking in the diff."""
    change = report.after - report.before
    if report.own("bottleneck", "slow-shard"):
        return "No action needed, but a finding below could save time."
    if abs(change) < max(NOTABLE_SHARE * report.before, NOTABLE_SECONDS):
        return "No action needed."
    part = max(report.breakdown, key=lambda name: report.breakdown[name] * change)
    if part in _EXPLAINED_BY:
        words = {"slower": "slower", "colder": "cold"} if change > 0 else {"slower": "faster", "colder": "warmer"}
        reason = _EXPLAINED_BY[part].format(**words)
    elif report.baseline.pinned:
        reason = "the base branch has changed since the pin"
    else:
        return "No action needed: the difference is within what noise can do."
    return f"No action needed. It took {'longer' if change > 0 else 'less time'} because {reason}."
