"""Workflow runs, their jobs and their artifacts on the stand-in."""

import io
import itertools
import zipfile
import zlib
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime, timedelta
from typing import Any

new_id = itertools.count(2**33).__next__  # past 32 bits, as GitHub's are
_seconds = itertools.count()
_START = datetime.now(UTC).replace(microsecond=0) - timedelta(days=2)


def tick():
    """A recent time, later than the one before."""
    return _START + timedelta(seconds=next(_seconds))


def stamp(moment):
    return moment and f"{moment:%Y-%m-%dT%H:%M:%SZ}"


@dataclass
class Artifact:
    name: str
    data: bytes = field(repr=False)
    created: datetime
    expired: bool = False
    id: int = field(default_factory=new_id)

    def to_json(self):
        listed = {"id": self.id, "name": self.name, "size_in_bytes": len(self.data), "expired": self.expired}
        return listed | {"created_at": stamp(self.created)}


@dataclass
class Job:
    run: "Run" = field(repr=False)
    name: str
    attempt: int
    started: datetime
    seconds: float
    log: str | None = field(repr=False)  # None has expired
    steps: dict  # seconds by name
    conclusion: str
    labels: tuple = ("ubuntu-latest",)
    id: int = field(default_factory=new_id)

    @property
    def ended(self):
        return self.started + timedelta(seconds=self.seconds)

    def upload(self, name, files, *, version=4, zipped=True, **more):
        """Adds an artifact and its line in the log. That has no id before version 4, and no true name if unzipped."""
        artifact = self.run.add_artifact(name, files, self.ended, **more)
        sized = f" Final size is {len(artifact.data)} bytes. Artifact ID is {artifact.id}" if version >= 4 else ""
        if self.log is not None:
            self.log += f"\nArtifact {name if zipped else 'artifact'} has been successfully uploaded!{sized}"
        return artifact

    def log_bytes(self):
        lines = ["Current runner version: '2.330.0'", *self.log.splitlines()]
        if self.run.merged_into:
            lines.insert(1, f"HEAD is now at 0a1b2c3 Merge {self.run.sha} into {self.run.merged_into}")
        return "".join(f"{self.started:%Y-%m-%dT%H:%M:%S}.0000000Z {line}\n" for line in lines).encode("utf-8-sig")

    def to_json(self):
        steps, at = [], self.started
        for name, seconds in self.steps.items():
            times = {"started_at": stamp(at), "completed_at": stamp(at := at + timedelta(seconds=seconds))}
            steps.append({"name": name, "status": "completed", "conclusion": self.conclusion, **times})
        return {
            "id": self.id,
            "name": self.name,
            "run_id": self.run.id,
            "run_attempt": self.attempt,
            "status": "completed",
            "conclusion": self.conclusion,
            "created_at": stamp(self.started - timedelta(seconds=3)),
            "started_at": stamp(self.started),
            "completed_at": stamp(self.ended),
            "labels": list(self.labels),
            "steps": steps,
        }


@dataclass
class Run:
    repo: Any = field(repr=False)
    sha: str
    branch: str | None
    event: str
    created: datetime
    workflow: str = "CI"
    run_name: str | None = None
    finished: bool = True
    conclusion: str = "success"
    fork: bool = False
    merged_into: str | None = None
    attempt: int = 1
    restarted: datetime | None = None
    jobs: list = field(default_factory=list)
    artifacts: list = field(default_factory=list)
    id: int = field(default_factory=new_id)

    @property
    def workflow_id(self):
        return zlib.crc32(self.workflow.encode())

    def add_job(self, name="test", seconds=60, log="", *, steps=None, conclusion="success", delay=3, **more):
        started = (self.restarted or self.created) + timedelta(seconds=delay)
        steps = {"Run tests": seconds} if steps is None else steps
        self.jobs.append(Job(self, name, self.attempt, started, seconds, log, steps, conclusion, **more))
        return self.jobs[-1]

    def add_check_run(self, name):
        """What a test reporter makes: it is listed among the jobs, with no steps, runner or log."""
        return self.add_job(name, 0, None, steps={}, labels=())

    def add_artifact(self, name, files, created, **more):
        """`files` is the zip's content by path, or bytes to serve as they are."""
        if not isinstance(files, bytes):
            with zipfile.ZipFile(packed := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
                for path, content in files.items():
                    archive.writestr(path, content)
            files = packed.getvalue()
        self.artifacts.append(Artifact(name, files, created, **more))
        return self.artifacts[-1]

    def rerun(self, *, failed_only=False):
        """A partial re-run lists the passed jobs again, with new ids and old times. A full one drops the artifacts."""
        last = [job for job in self.jobs if job.attempt == self.attempt]
        self.attempt += 1
        self.restarted = max(job.ended for job in last) + timedelta(minutes=1)
        if failed_only:
            self.jobs += [
                replace(job, id=new_id(), attempt=self.attempt) for job in last if job.conclusion == "success"
            ]
        else:
            self.artifacts = []

    def to_json(self):
        fork = {"id": self.repo.id + 2**40, "owner": {"login": "outsider"}}
        return {
            "id": self.id,
            "name": self.run_name or self.workflow,
            "display_title": self.run_name or "A commit",
            "workflow_id": self.workflow_id,
            "path": f".github/workflows/{self.workflow.lower()}.yml",
            "event": self.event,
            "head_sha": self.sha,
            "head_branch": self.branch,
            "status": "completed" if self.finished else "in_progress",
            "conclusion": self.conclusion if self.finished else None,
            "run_attempt": self.attempt,
            "created_at": stamp(self.created),
            "run_started_at": stamp(self.restarted or self.created),
            "repository": self.repo.to_json(),
            "head_repository": fork if self.fork else self.repo.to_json(),
        }

    def delivery(self, secret, github):
        """The headers and body of its `workflow_run` webhook."""
        action = "completed" if self.finished else "in_progress"
        payload = {"action": action, "workflow_run": self.to_json(), "repository": self.repo.to_json()}
        return github.delivery("workflow_run", payload, secret)
