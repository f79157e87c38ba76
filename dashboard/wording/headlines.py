"""The two sentences that an author must read: what happened, and whether to act. Neither holds anyone's names."""

from dataclasses import dataclass

from dashboard.analysis.finding_types import REGRESSING_TYPES
from dashboard.reports.report import JobReport, Report
from dashboard.units import counted, duration
from ingest.schema.results import Json

NOTABLE_SHARE = 0.1  # of the time before
NOTABLE_SECONDS = 1.0
LONGER_SHARE = 0.25  # a job that took this much longer is never headed "No slowdown"

_NOT_THE_CODE = {"environment": "the environment changed", "runner": "it ran on another kind of runner"}
# By a job's `reason`: when its time rose, and when it fell. Only what was recorded is said as a fact.
_REASONS = {
    "runner": ("maybe because the runner was slower", "maybe because the runner was faster"),
    "same work": ("though the compiler did the same work",) * 2,
    "cache": ("because less came from the cache", "because more came from the cache"),
    "added": ("because of what was added", "because of what was removed or did not run"),
    "shards": ("because it ran in fewer shards", "because it ran in more shards"),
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
        return _inconclusive(report)
    return _neutral(report)


def _subject(report: Report) -> str:
    return "pull request" if report.pull else "change"


def _price(report: Report, kind: str) -> str | None:
    """What a job gained or lost by its findings of this type; None unless its own time shows that."""
    costs = [(abs(lost), job) for job in report.jobs if (lost := job.seconds_lost(kind))]
    if not costs:
        return None
    seconds, job = max(costs, key=lambda pair: pair[0])
    if (shown := job.change * (1 if kind == "regression" else -1)) < seconds / 2:
        return None
    price = duration(min(seconds, shown))
    always = any(found.get("paid_share", 1) > 0.5 for found in job.findings if found["type"] == kind)
    each = "a run" if always else "per uncached run"
    return f"{price} {each}" if len(costs) == 1 else f"up to {price} in each of {len(costs):,} jobs"


def _regression(report: Report) -> Headline:
    slower, causes = report.own("regression"), {finding["cause"] for finding in report.own(*REGRESSING_TYPES)}
    reason = " and ".join(words for cause, words in _NOT_THE_CODE.items() if cause in causes)
    action, price = "**Action needed:** fix it, or say why it is worth the cost.", _price(report, "regression")
    if not slower:
        titles = report.titles(*REGRESSING_TYPES)
        what = " and ".join(dict.fromkeys(part for title in titles for part in title.lower().split(" and ")))
        headline = f"New {what} in {counted(_items(report.own(*REGRESSING_TYPES)), 'test')}"
    elif "cache" in causes:
        headline = f"This {_subject(report)} bypasses the compile cache" + (f", which costs {price}" if price else "")
    elif not price:
        headline = "Part of a job is slower, though its total time hides it"
    elif "code" in causes:
        headline = f"Slower: this {_subject(report)} costs {price}"
    else:
        headline = f"Slower by {price}" + (f": {reason}" if reason else "")
    if not causes & {"code", "cache"}:
        action = f"**Please check** whether this {_subject(report)} brought that about."
    if failing := _items(report.own("failure")):
        action += f" It also has {counted(failing, 'new failure')}."
    if "cache" not in causes and price and (cold := report.breakdown["cache"]) > 0 and _is_notable(cold, report):
        action += " The time that went on cache misses is not part of that cost."
    if not report.blocking:
        return Headline("🟡", headline, "No action needed on timing: a maintainer has accepted or dismissed this.")
    return Headline("🔴", headline, action)


def _improvement(report: Report) -> Headline:
    gains, action = report.own("improvement"), "No action needed."
    split = any(item["note"] == "split" for finding in gains for item in finding["items"])
    if split and report.after > report.before:
        action += " There is more to compile in all, but the new parts compile in parallel, so the build ends sooner."
    price = _price(report, "improvement")
    headline = f"Faster: this {_subject(report)} " + (f"saves {price}" if price else "speeds up part of a job")
    if not price:
        action += _why_the_total_moved(report)
    return Headline("🟢", headline, action)


def _failures(report: Report, failures: list[Json]) -> Headline:
    if report.pull and not report.baseline.sha:
        headline = f"{counted(_items(failures), 'failure')}, and no baseline to compare with"
    else:
        timing = "" if report.verdict == "inconclusive" or _longest_delay(report) else ", and no slowdown"
        headline = f"{counted(_items(failures), 'new failure')}{timing}"
    return Headline("🟠", headline, "**Action needed:** look at what failed.")


def _items(findings: list[Json]) -> int:
    return len({name for finding in findings for name in finding["names"]}) or len(findings)


def _inconclusive(report: Report) -> Headline:
    if report.unread:
        return Headline("⚪", "No verdict yet: some results are still to be read", "The next sync carries on.")
    if doubtful := report.doubtful:
        where = f" in {len(doubtful):,} of {len(report.jobs):,} jobs" if len(report.jobs) > 1 else ""
        headline = f"Can't tell whether this {_subject(report)} is slower{where}"
        return Headline("⚪", headline, "This is not a regression so far. Here is what is unclear.")
    if not any(job.after or job.wall_after for job in report.jobs):
        why = "nothing was measured" if report.without_data or not report.pull else "no results yet"
    elif report.pull and not report.baseline.sha:
        why = "there is no baseline to compare with"
    else:
        why = "nothing in these runs is comparable"
    return Headline("⚪", f"No verdict: {why}", _no_action(report))


def _neutral(report: Report) -> Headline:
    so_far = " so far" if report.running or report.outdated else ""
    if not (job := _longest_delay(report)):
        action = f"{_no_action(report)}{_why_the_total_moved(report)}"
        return Headline("✅", f"No slowdown from this {_subject(report)}{so_far}", action)
    longer = f"{'A job' if len(report.jobs) > 1 else 'It'} took {duration(job.change)} longer"
    if reason := _reason(report, job):
        return Headline("🔵", f"{longer}, {reason}", f"{_no_action(report)} Nothing shows that the code is slower.")
    return Headline("✅", f"Within the usual range{so_far}", f"{_no_action(report)} {longer}, as it often does here.")


def _longest_delay(report: Report) -> JobReport | None:
    longer = [job for job in report.jobs if job.compared and job.change >= LONGER_SHARE * job.usual_seconds]
    # A few seconds in a tiny job are nothing beside the others.
    least = max([NOTABLE_SECONDS, *(NOTABLE_SHARE / 2 * job.usual_seconds for job in report.jobs)])
    return max((job for job in longer if job.change >= least), key=lambda job: job.change, default=None)


def _no_action(report: Report) -> str:
    tip = ", but a finding below could save time" if report.own("bottleneck", "slow-shard") else ""
    return f"No action needed{tip}."


def _is_notable(seconds: float, report: Report) -> bool:
    return bool(report.before) and abs(seconds) >= max(NOTABLE_SHARE * report.before, NOTABLE_SECONDS)


def _reason(report: Report, job: JobReport) -> str | None:
    if job.reason == "cache" and job.change > 0 and any(finding["type"] == "cache-miss" for finding in job.findings):
        return "because the cache was cold"
    if job.reason in _REASONS:
        return _REASONS[job.reason][job.change < 0]
    if report.baseline.newer_than_base:
        return "because its base is older than the pin"
    if report.baseline.pinned and any(finding["inherited"] for finding in report.findings):
        return "because the base branch has changed since the pin"
    return None


def _why_the_total_moved(report: Report) -> str:
    """So that no one goes looking for it in the diff."""
    job = max((job for job in report.jobs if job.compared), key=lambda job: abs(job.change), default=None)
    if not job or abs(job.change) < max(NOTABLE_SHARE * job.usual_seconds, NOTABLE_SECONDS):
        return ""
    took = f"{'A job' if len(report.jobs) > 1 else 'It'} took {'longer' if job.change > 0 else 'less time'}"
    return f" {took}, {reason}." if (reason := _reason(report, job)) else ""
