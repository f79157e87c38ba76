"""The little that sync needs of GitHub's runs, jobs and artifacts, as plain values."""

import re
from dataclasses import dataclass
from datetime import datetime
from typing import Self

from ingest import limits
from ingest.schema.records import as_instant, as_sha
from ingest.schema.results import Json, Measurement
from ingest.schema.validation import clean_text

# The pull requests that GitHub would attach to a run are those open now, which would only disturb the ETag.
RUN_QUERY = {"exclude_pull_requests": True}

_OUTCOMES = {"success": "passed", "failure": "failed", "timed_out": "timeout", "skipped": "skipped"}


def title(text: str | None) -> str:
    return clean_text(text or "")[: limits.MAX_TITLE_CHARS]


def instant(text: str | None) -> datetime | None:
    """GitHub sometimes writes year 1 for a time that never came."""
    return as_instant(text) if text and not text.startswith("0001") else None


def stamp(moment: datetime) -> str:
    return f"{moment:%Y-%m-%dT%H:%M:%SZ}"


def seconds_between(start: datetime | None, end: datetime | None) -> float | None:
    """GitHub's times can be slightly out of order."""
    return min(max(0, (end - start).total_seconds()), limits.MAX_SECONDS) if start and end else None


@dataclass(frozen=True)
class RunFacts:
    """Stored as JSON in `SeenRun.facts`."""

    workflow: str
    file: str
    event: str
    sha: str
    branch: str
    fork: bool
    head_owner: str  # empty for a fork that was deleted
    attempt_started: str | None  # of the latest attempt, if that has finished
    workflow_id: int | None = None  # set while `workflow` may be a title from `run-name`, which differs run by run

    @classmethod
    def of(cls, run: Json) -> Self:
        head = run.get("head_repository") or {}
        file = title((run.get("path") or "").partition("@")[0].rpartition("/")[2])
        return cls(
            workflow=title(run.get("name")) or file,
            file=file,
            event=title(run["event"])[:60],
            sha=as_sha(run["head_sha"]),
            # An empty name would be stored as the default branch.
            branch=title(run.get("head_branch")) or "(no branch)",
            fork=head.get("id") != run["repository"]["id"],
            head_owner=title((head.get("owner") or {}).get("login")),
            attempt_started=run.get("run_started_at") if run["status"] == "completed" else None,
            workflow_id=run.get("workflow_id") if run.get("name") in (None, run.get("display_title")) else None,
        )


def finished_attempts(run: Json) -> int:
    """One that waits for a maintainer's approval is listed as completed."""
    has_ended = run["status"] == "completed" and run.get("conclusion") != "action_required"
    return int(run.get("run_attempt") or 1) - int(not has_ended)


def has_no_jobs(run: Json) -> bool:
    return (run.get("run_attempt") or 1) == 1 and run.get("conclusion") in ("skipped", "startup_failure")


def created_at(run: Json) -> datetime:
    return as_instant(run["created_at"])


@dataclass(frozen=True)
class Step:
    name: str
    conclusion: str | None
    started: datetime | None
    ended: datetime | None

    def measurement(self) -> Measurement:
        """A step that was skipped or cancelled did not do its work, so it has no time."""
        outcome = _OUTCOMES.get(self.conclusion or "")
        seconds = seconds_between(self.started, self.ended) if outcome not in (None, "skipped") else None
        return Measurement("step", self.name, outcome, seconds)


@dataclass(frozen=True, eq=False)
class ListedJob:
    id: int
    name: str
    attempt: int
    conclusion: str | None
    created: datetime | None
    started: datetime | None
    ended: datetime | None
    runner: str
    steps: list[Step]

    @classmethod
    def of(cls, job: Json) -> Self:
        steps = [
            Step(title(step["name"]), step.get("conclusion"), *map(instant, map(step.get, _SPAN)))
            for step in job.get("steps") or []
            if step.get("name")
        ]
        return cls(
            id=job["id"],
            name=title(job["name"]) or f"job {job['id']}",
            attempt=job.get("run_attempt") or 1,
            conclusion=job.get("conclusion"),
            created=instant(job.get("created_at")),
            started=instant(job.get("started_at")),
            ended=instant(job.get("completed_at")),
            runner=_runner(job),
            steps=steps,
        )

    @property
    def ran(self) -> bool:
        """False for a job that was cancelled while it waited for a runner."""
        return bool(self.steps) or self.conclusion != "cancelled"

    @property
    def is_job(self) -> bool:
        """A check run that a test reporter made is listed among the jobs."""
        return bool(self.steps or self.runner)


def _runner(job: Json) -> str:
    """Some runner services want the run's id and attempt in a label, which would make each run's machine a new kind."""
    own = rf"[-_=./]?(?<!\d){job.get('run_id')}(?:[-_]{job.get('run_attempt')}\b)?(?![0-9a-z])"
    labels = [re.sub(own, "", label) for label in job.get("labels") or []]
    return title(", ".join(filter(None, labels)) or job.get("runner_name"))


_SPAN = ("started_at", "completed_at")


@dataclass(frozen=True)
class Artifact:
    id: int
    name: str
    size_bytes: int
    expired: bool
    created: datetime | None

    @classmethod
    def of(cls, artifact: Json) -> Self:
        name, created = clean_text(artifact["name"]), instant(artifact.get("created_at"))
        return cls(artifact["id"], name, artifact["size_in_bytes"], bool(artifact.get("expired")), created)


def without_copies(jobs: list[ListedJob], latest_attempt: int, latest_started: datetime | None) -> list[ListedJob]:
    """Drops the jobs that "re-run failed jobs" lists again, under new ids but with their old times or none."""
    kept: list[ListedJob] = []
    by_name: dict[str, list[ListedJob]] = {}
    for job in sorted(jobs, key=lambda job: (job.attempt, job.id)):
        earlier = [other for other in by_name.get(job.name, []) if other.attempt < job.attempt]
        floor = latest_started if job.attempt == latest_attempt else None
        if earlier and (
            not job.started or (floor and job.started < floor) or any(job.started == old.started for old in earlier)
        ):
            continue
        kept.append(job)
        by_name.setdefault(job.name, []).append(job)
    return kept
