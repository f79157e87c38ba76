"""A simulated repository: its commits, pull requests and workflow runs."""

import hashlib
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from random import Random

from compilewatch.demo.jobs import SimulatedJob
from ingest.schema.records import JobRecord

MAIN = "main"
FIRST_RUN_NUMBER = 4100
FIRST_PULL_NUMBER = 310


@dataclass(frozen=True)
class Revision:
    """What a run builds. `changes` names every deliberate change that the commit holds, its ancestors' included."""

    sha: str
    parent: str | None
    message: str
    changes: frozenset[str]
    time: datetime
    branch: str = MAIN
    pull: int | None = None

    @property
    def ref(self) -> str:
        return f"refs/pull/{self.pull}/merge" if self.pull else f"refs/heads/{self.branch}"


@dataclass
class Project:
    name: str
    end: datetime
    main_runs: int
    hours_apart: float
    head: Revision | None = None
    pulls: dict[int, Revision] = field(default_factory=dict)
    jobs: list[SimulatedJob] = field(default_factory=list)
    runs: int = 0
    visits: set[int] = field(default_factory=set)  # each as the number of jobs before it

    def __post_init__(self) -> None:
        self.random = Random(self.name)

    def time_of(self, index: int) -> datetime:
        hours_ago = (self.main_runs - index + self.random.uniform(0, 0.2)) * self.hours_apart
        return self.end - timedelta(seconds=round(hours_ago * 3600))

    def commit(self, index: int, message: str, *changes: str) -> Revision:
        self.head = self._child(message, changes, self.time_of(index), MAIN, None)
        return self.head

    def open_pull(self, title: str, branch: str, *changes: str) -> Revision:
        """From main's head, a few hours after it. `branch` may hold `{number}`."""
        assert self.head
        number = FIRST_PULL_NUMBER + 3 * len(self.pulls)
        time = self.head.time + timedelta(seconds=round(self.hours_apart * 3600 * self.random.uniform(0.3, 0.7)))
        self.pulls[number] = self._child(title, changes, time, branch.format(number=number), number)
        return self.pulls[number]

    def push_again(self, pull: Revision, minutes_later: float) -> Revision:
        assert pull.pull
        self.pulls[pull.pull] = replace(pull, sha=digest(pull.sha), time=pull.time + timedelta(minutes=minutes_later))
        return self.pulls[pull.pull]

    def visit(self) -> None:
        """The history so far is analysed before the rest is stored, so that a saving is promised before it is taken."""
        self.visits.add(len(self.jobs))

    def start_run(self, workflow: str, revision: Revision, event: str = "", time: datetime | None = None) -> JobRecord:
        """The facts that the run's jobs share."""
        self.runs += 1
        return JobRecord(
            repo=self.name,
            sha=revision.sha,
            job="",
            workflow=workflow,
            run=FIRST_RUN_NUMBER + self.runs,
            event=event or ("pull_request" if revision.pull else "push"),
            branch=revision.branch,
            pull=revision.pull,
            base_sha=revision.parent if revision.pull else None,
            base_branch=MAIN if revision.pull else None,
            parents=[revision.parent] if revision.parent else [],
            message=revision.message,
            started=time or revision.time,
        )

    def start_job(self, run: JobRecord, name: str, runner: str, image_version: str = "") -> SimulatedJob:
        self.jobs.append(SimulatedJob(run, name, runner, image_version))
        return self.jobs[-1]

    def _child(self, message: str, changes: tuple[str, ...], time: datetime, branch: str, pull: int | None) -> Revision:
        parent, inherited = (self.head.sha, self.head.changes) if self.head else (None, frozenset())
        return Revision(
            digest(self.name, parent, message), parent, message, inherited | set(changes), time, branch, pull
        )


def digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:40]


def routine_message(random: Random, subject: str) -> str:
    """For a commit that changes no timing."""
    return random.choice(_ROUTINE_MESSAGES).format(subject)


_ROUTINE_MESSAGES = (
    "Fix a type hint in {}",
    "Clarify an error message in {}",
    "Document the defaults of {}",
    "Remove a deprecated argument from {}",
    "Check input shapes earlier in {}",
    "Rename a private helper in {}",
    "Handle empty input in {}",
    "Drop an unused import from {}",
)
