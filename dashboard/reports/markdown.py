"""A report as a comment or a job summary. The same report always gives the same text."""

from collections.abc import Iterator
from dataclasses import replace

from dashboard.analysis.finding_types import REGRESSING_TYPES
from dashboard.reports import sections
from dashboard.reports.report import LABEL, WAIVING_STATES, Baseline, Report
from dashboard.reports.sections import Room
from dashboard.reports.text import code, link, prose, table
from dashboard.units import counted, delta, duration
from dashboard.wording.headlines import NOTABLE_SHARE, word_verdict

MARKER = "<!-- compilewatch report -->"
# GitHub takes 65,536 characters in a comment and one fewer in a check run. Bytes are the stricter count.
MAX_BYTES = 65_000
_ROOMS = (Room(10, 20), Room(5, 10), Room(3, 3), Room(1, 0))
_WALL_LINES = 3
_BAR_WIDTH = 12
_LEAST_PART_SECONDS = 0.0005

_PART_TITLES = {
    "code": "Code",
    "cache": "Cache hits and misses",
    "environment": "Environment",
    "runner": "Runner speed (estimated)",
    "added": "Added items",
    "removed": "Removed items",
    "unexplained": "Unexplained, noise included",
}


def to_markdown(report: Report) -> str:
    for room in _ROOMS:
        text = "\n\n".join(filter(None, _blocks(report, room)))
        if len(text.encode()) <= MAX_BYTES:
            break
    return text


def _blocks(report: Report, room: Room) -> Iterator[str]:
    verdict = word_verdict(report)
    yield f"### {verdict.sign} {verdict.headline}"
    yield verdict.action
    yield _label(report)
    left_open = report.verdict == "inconclusive"
    if left_open:
        yield from _doubts(report, room)
    yield from _wall_times(report, room)
    yield from _totals(report)
    yield "\n".join(f"- {caveat}" for caveat in _caveats(report, room))
    yield from sections.findings(report, room)
    if report.doubtful and not left_open:
        yield "#### Jobs with no clear verdict"
        yield from _doubts(report, room)
    if notes := [f"- {note}" for note in _notes(report, room)]:
        yield "#### Notes"
        yield "\n".join(notes)
    yield sections.largest_deltas(report, room)
    yield sections.jobs(report, room)
    if report.pull:
        yield f"<sub>{_footer(report)}</sub>"
        yield MARKER


def _label(report: Report) -> str:
    costs = report.own(*REGRESSING_TYPES, "cache-miss")
    if report.labelled_by is None or not costs:
        return ""
    if all(finding["state"] in WAIVING_STATES for finding in costs):
        return f"{code(report.labelled_by)} accepted this with the label `{LABEL}`." if report.labelled_by else ""
    if report.labelled_by:
        return f"The label `{LABEL}` does not cover this cost. To accept it, remove the label and add it again."
    return f"If the cost is intended, add the label `{LABEL}` to accept it."


def _doubts(report: Report, room: Room) -> Iterator[str]:
    jobs = sorted(report.doubtful, key=lambda job: -abs(job.change))
    alone = len(report.jobs) == 1
    lines = [f"- {'' if alone else f'{code(job.job)}: '}{prose(doubt)}" for job in jobs for doubt in job.doubts]
    yield "\n".join(lines[: room.findings])
    yield sections.more(len(lines) - room.findings, "reason")


def _wall_times(report: Report, room: Room) -> Iterator[str]:
    """Of the jobs that the headline is about; or else of the longest, which is what people wait for."""
    timed = [job for job in report.jobs if job.has_wall_times]
    against = "the pinned baseline" if report.baseline.pinned else "its usual time"
    told = [job for job in timed if job.verdict == report.verdict and report.verdict in ("regression", "improvement")]
    jobs = sorted(told, key=lambda job: -abs(job.change))[: min(room.findings, _WALL_LINES)]
    longest = replace(report, jobs=timed).longest
    for job in jobs or ([longest] if longest else []):
        whose = "" if len(report.jobs) == 1 else f" of {'' if told else 'the longest job, '}{code(job.job)}"
        times = f"**{duration(job.wall_before)} → {duration(job.wall_after)}**"
        line = f"Wall time{whose}: {times}, {sections.change(job.wall_before, job.wall_after)} against {against}."
        if told and 0 < (own := job.seconds_lost("regression")) < (1 - NOTABLE_SHARE) * job.change:
            line += f" The slowdown below explains {duration(own)} of that. The rest is the cache, the runner or noise."
        yield line


def _totals(report: Report) -> Iterator[str]:
    compared = replace(report, jobs=[job for job in report.jobs if job.before])
    if not compared.jobs:
        yield f"Measured time: **{duration(report.after)}**." if report.after else ""
        return
    report = compared
    against = " against the pinned baseline" if report.baseline.pinned else ""
    times = f"**{duration(report.before)} → {duration(report.after)}**"
    of_jobs = f" in {len(report.jobs):,} jobs" if len(report.jobs) > 1 else ""
    times = times.strip("*") if any(job.has_wall_times for job in report.jobs) else times
    summed = f"Everything timed{of_jobs}, added up: {times}, {sections.change(report.before, report.after)}{against}."
    parts = [(part, seconds) for part, seconds in report.breakdown.items() if abs(seconds) >= _LEAST_PART_SECONDS]
    parts.sort(key=lambda part: (part[0] == "unexplained", -abs(part[1])))
    # Noise in a run that changed nothing must not draw a full bar.
    scale = max([report.before / 5, *(abs(seconds) for _, seconds in parts)])
    rows = [[_PART_TITLES[part], delta(seconds), _bar(seconds / scale)] for part, seconds in parts]
    explained = any(part != "unexplained" and abs(seconds) >= NOTABLE_SHARE * scale for part, seconds in parts)
    yield summed
    yield table(["Why that total changed", "Change", ""], "lrl", rows) if explained else ""


def _bar(share: float) -> str:
    return ("█" if share > 0 else "░") * round(abs(share) * _BAR_WIDTH)


def _caveats(report: Report, room: Room) -> Iterator[str]:
    if report.newer_sha:
        yield f"**Not the latest commit:** {report.newer_sha[:7]} has no results yet."
    if report.running:
        yield f"**Still running:** {_listed([code(name) for name in report.running], room)}."
    if report.unread:
        yield f"**Not fully read yet:** {_listed([code(name) for name in report.unread], room)}."
    if report.outdated:
        jobs = [f"{code(job.job)} ({job.verdict} at {(job.sha or '')[:7]})" for job in report.outdated]
        yield f"**No result for this commit yet, so not counted:** {_listed(jobs, room)}."
    if report.without_data:
        yield f"**Without data:** {_listed([code(name) for name in report.without_data], room)}."
    if report.pull and (lacking := [code(job.job) for job in report.jobs if not job.baseline.sha]):
        yield (
            f"**No baseline** for {_listed(lacking, room)}: no earlier run on the base branch was found. An admin can"
            " map a job that runs only on pull requests to its counterpart there."
        )
    if report.baseline.newer_than_base:
        yield "**Its base is older than the pin,** so it lacks what changed between the two. A rebase would fix that."
    if old := [job for job in report.jobs if job.baseline.old]:
        age = counted(max(job.baseline.age_days or 0 for job in old), "day")
        yield f"**Old baseline** for {_listed([code(job.job) for job in old], room)}: it ran {age} before this run."
    if report.own("failure") and report.breakdown["unexplained"] < -NOTABLE_SHARE * report.before:
        yield "What fails often stops early, so the lower total is no gain."


def _notes(report: Report, room: Room) -> Iterator[str]:
    jobs_of: dict[str, list[str]] = {}
    for job in report.jobs:
        for note in job.notes if job.compared else ():
            jobs_of.setdefault(note, []).append(code(job.job))
    for note, jobs in list(jobs_of.items())[: room.findings]:
        yield prose(note) if len(jobs) == len(report.jobs) else f"{_listed(jobs, room)}: {prose(note)}"
    if len(report.jobs) == 1 and (job := report.jobs[0]).smallest_change and job.past_runs > 1:
        yield (
            f"One run can detect a slowdown of {job.smallest_change:.0%} or more in this job, and a smaller one in a"
            f" single test or file. The same check would have flagged {job.past_runs_flagged or 'none'} of the base"
            f" branch's last {job.past_runs:,} runs."
        )


def _listed(names: list[str], room: Room) -> str:
    more = f" and {len(names) - room.findings:,} more" if len(names) > room.findings else ""
    return ", ".join(names[: room.findings]) + more


def _footer(report: Report) -> str:
    parts = [
        report.sha and f"Head {_commit(report, report.sha)}",
        report.baseline.sha and f"baseline {_commit(report, report.baseline.sha)}{_origin(report.baseline)}",
        report.url and link("full comparison", report.url),
        "compilewatch",
    ]
    return " · ".join(filter(None, parts))


def _commit(report: Report, sha: str) -> str:
    return link(code(sha[:7]), report.commits_url and report.commits_url + sha)


def _origin(baseline: Baseline) -> str:
    if baseline.pinned:
        return ", pinned" + (f" as {code(baseline.note, 80)}" if baseline.note else "")
    where = f" of #{baseline.parent_pull}" if baseline.parent_pull else f" on {code(baseline.branch or '', 80)}"
    return where + ("" if baseline.exact else ", the nearest measured before this one's base")
