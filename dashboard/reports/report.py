"""What a report holds, and how its jobs' results combine."""

from dataclasses import asdict, dataclass, field
from typing import Any

from dashboard.analysis.finding_types import REGRESSING_TYPES
from dashboard.analysis.model.events import PARTS, netted
from ingest.schema.results import Json

WAIVING_STATES = ("accepted", "dismissed")
LABEL = "compilewatch-accept"  # set on a pull request, it accepts the cost
OLD_BASELINE_DAYS = 7
# What a job's report takes as it is from its row.
COPIED = (
    *("verdict", "before", "after", "breakdown", "notes", "doubts", "wall_before", "wall_after"),
    *("smallest_change", "past_runs", "past_runs_flagged", "reason"),
)


@dataclass(frozen=True)
class Baseline:
    """The run that figures are against. `sha` is None when there is none, and in a diff of two files."""

    sha: str | None = None
    pinned: bool = False
    branch: str | None = None
    exact: bool = False  # it built the very commit that the pull request was built on
    age_days: int | None = None  # how long before the pull request's run it ran
    parent_pull: int | None = None
    note: str | None = None  # the pin's
    newer_than_base: bool = False  # of a pin

    @property
    def old(self) -> bool:
        return not self.pinned and (self.age_days or 0) >= OLD_BASELINE_DAYS


@dataclass
class JobReport:
    """One job, its shards joined. `findings` are as `Finding.to_json`, with `inherited`, `items` and `url`."""

    job: str
    verdict: str
    before: float
    after: float
    breakdown: dict[str, float]
    findings: list[Json] = field(default_factory=list)
    deltas: list[Json] = field(default_factory=list)  # the largest `ItemChange`s
    notes: list[str] = field(default_factory=list)
    baseline: Baseline = field(default_factory=Baseline)
    workflow: str = ""
    sha: str | None = None
    run: int | None = None
    wall_before: float | None = None
    wall_after: float | None = None
    doubts: list[str] = field(default_factory=list)  # why it cannot be called unchanged
    smallest_change: float | None = None
    past_runs: int = 0
    past_runs_flagged: int = 0
    reason: str = ""  # what accounts for most of a change that is no one's fault

    @property
    def compared(self) -> bool:
        return bool(self.before or self.wall_before)

    @property
    def has_wall_times(self) -> bool:
        return bool(self.wall_before and self.wall_after)

    @property
    def usual_seconds(self) -> float:
        """This and `change` are of its wall time, or without that of its items' total."""
        return (self.wall_before or 0) if self.has_wall_times else self.before

    @property
    def change(self) -> float:
        return ((self.wall_after or 0) if self.has_wall_times else self.after) - self.usual_seconds

    def seconds_lost(self, finding_type: str) -> float:
        own = [finding for finding in self.findings if finding["type"] == finding_type and not finding["inherited"]]
        return sum(finding["seconds_lost"] or 0 for finding in own)

    def to_json(self) -> Json:
        record = {name: value for name, value in vars(self).items() if name != "findings"}
        return record | {"baseline": asdict(self.baseline)}


@dataclass
class Report:
    jobs: list[JobReport] = field(default_factory=list)
    repo: str | None = None
    pull: int | None = None  # None in a diff of two files
    sha: str | None = None
    newer_sha: str | None = None  # pushed since, and not measured yet
    running: list[str] = field(default_factory=list)  # as the bot last saw on GitHub
    unread: list[str] = field(default_factory=list)  # workflows that have ended, and are not wholly judged yet
    outdated: list[JobReport] = field(default_factory=list)  # last seen at an earlier commit, so not counted
    without_data: list[str] = field(default_factory=list)
    url: str | None = None
    labelled_by: str | None = None  # who set `LABEL`; empty if no one has, and None where labels are not read
    commits_url: str | None = None  # a sha completes it

    @property
    def verdict(self) -> str:
        verdicts = {job.verdict for job in self.jobs}
        if "regression" in verdicts:
            return "regression"
        if self.doubtful or self.unread:
            return "inconclusive"
        if "improvement" in verdicts and not self.own("failure"):
            return "improvement"
        return "neutral" if verdicts - {"inconclusive"} else "inconclusive"

    @property
    def doubtful(self) -> list[JobReport]:
        """The jobs that leave the verdict open. One that has no baseline says nothing either way."""
        return [job for job in self.jobs if job.verdict == "inconclusive" and job.doubts and job.compared]

    @property
    def longest(self) -> JobReport | None:
        """What people wait for. One that may have been cut short comes last, or it would read as a speed-up."""

        def rank(job: JobReport) -> tuple[bool, bool, float]:
            return job.compared, not (job.doubts and job.change < 0), job.wall_after or job.after

        return max(self.jobs, key=rank, default=None)

    @property
    def blocking(self) -> bool:
        """A regression that no maintainer has accepted or dismissed."""
        unwaived = any(finding["state"] not in WAIVING_STATES for finding in self.own(*REGRESSING_TYPES))
        return self.verdict == "regression" and unwaived

    @property
    def baseline(self) -> Baseline:
        """Jobs may differ in theirs. A pin stands for all, else the best match, else that of the longest job."""
        best = max(self.jobs, key=_baseline_rank, default=None)
        return best.baseline if best else Baseline()

    @property
    def before(self) -> float:
        return sum(job.before for job in self.jobs)

    @property
    def after(self) -> float:
        return sum(job.after for job in self.jobs)

    @property
    def breakdown(self) -> dict[str, float]:
        return netted({part: sum(job.breakdown.get(part, 0.0) for job in self.jobs) for part in PARTS})

    @property
    def findings(self) -> list[Json]:
        """The pull request's own first, and the largest first among those."""
        found = [finding for job in self.jobs for finding in job.findings]
        return sorted(found, key=lambda finding: (finding["inherited"], -abs(finding["seconds_lost"] or 0)))

    @property
    def notes(self) -> list[str]:
        return list(dict.fromkeys(note for job in self.jobs for note in job.notes))

    def own(self, *types: str) -> list[Json]:
        """Findings of these types, or of any, that are neither inherited nor flaky."""
        own = [finding for finding in self.findings if not finding["inherited"] and not finding["flaky"]]
        return [finding for finding in own if not types or finding["type"] in types]

    def titles(self, *types: str) -> list[str]:
        """Of those findings, each once."""
        return sorted({finding["title"] for finding in self.own(*types)})

    def to_json(self) -> Json:
        record: Json = _rounded(
            {
                "verdict": self.verdict,
                "blocking": self.blocking,
                "repo": self.repo,
                "pull": self.pull,
                "sha": self.sha,
                "baseline": asdict(self.baseline),
                "before": self.before,
                "after": self.after,
                "breakdown": self.breakdown,
                "findings": self.findings,
                "jobs": [job.to_json() for job in self.jobs],
                "running": self.running,
                "unread": self.unread,
                "outdated": [{"job": job.job, "sha": job.sha, "verdict": job.verdict} for job in self.outdated],
                "without_data": self.without_data,
                "newer_sha": self.newer_sha,
                "notes": self.notes,
                "doubts": [{"job": job.job, "reasons": job.doubts} for job in self.doubtful],
                "url": self.url,
            }
        )
        return record


def _baseline_rank(job: JobReport) -> tuple[bool, bool, bool, float]:
    return job.baseline.pinned, job.baseline.exact, bool(job.baseline.sha), job.after


def _rounded(value: Any) -> Any:
    """To the millisecond, which is what is stored."""
    if isinstance(value, float):
        return round(value, 3) or 0.0
    if isinstance(value, dict):
        return {key: _rounded(inner) for key, inner in value.items()}
    return [_rounded(inner) for inner in value] if isinstance(value, list) else value
