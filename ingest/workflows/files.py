"""The jobs and steps of a workflow, found by the names that they had in a run."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple, TypeVar

from ingest.errors import InputError
from ingest.workflows.document import Path, YamlNode, parse_yaml
from ingest.workflows.names import Pattern, fit, job_patterns, pattern_of

T = TypeVar("T")

FOLDER = ".github/workflows/"
_CALLED = re.compile(r"[.$]/(\.github/workflows/[\w.-]+\.ya?ml)")
_MOST_JOBS = _MOST_STEPS = 500
_DEEPEST_CALL = 10  # GitHub's own limit


@dataclass(eq=False)
class WorkflowStep:
    file: str
    path: Path
    node: YamlNode
    beside: list["WorkflowStep"] = field(default_factory=list, repr=False)  # the steps that may run while it does

    @property
    def run(self) -> str:
        return self.node["run"].text

    @property
    def action(self) -> str:
        """Without its version."""
        return self.node["uses"].text.partition("@")[0]

    @property
    def title(self) -> str:
        return self.node["name"].text or "Run " + (self.node["uses"].text or self.run.strip().partition("\n")[0])

    def input(self, name: str) -> str:
        return self.node["with"][name].text


@dataclass(eq=False)
class WorkflowJob:
    file: str
    id: str
    node: YamlNode

    @property
    def path(self) -> Path:
        return "jobs", self.id

    @property
    def calls(self) -> str | None:
        """The file of the same repository that it calls."""
        return called[1] if (called := _CALLED.fullmatch(self.node["uses"].text)) else None

    @cached_property
    def patterns(self) -> set[Pattern]:
        return job_patterns(self.id, self.node)

    @cached_property
    def steps(self) -> list[WorkflowStep]:
        """Those that do work, the members of a `parallel` group among them."""
        steps: list[WorkflowStep] = []
        running: list[WorkflowStep] = []
        for at, node in enumerate(self.node["steps"].items[:_MOST_STEPS]):
            path: Path = (*self.path, "steps", at)
            ended = {*node["wait"].texts(), *node["cancel"].texts()}
            running = [step for step in running if "wait-all" not in node.fields and step.node["id"].text not in ended]
            group = [((*path, "parallel", inner), member) for inner, member in enumerate(node["parallel"].items[:50])]
            started: list[WorkflowStep] = []
            for place, member in group or ([(path, node)] if {"run", "uses"} & node.fields.keys() else []):
                step = WorkflowStep(self.file, place, member, running + started)
                for other in step.beside:
                    other.beside.append(step)
                started.append(step)
            steps += started
            running += started if node["background"].text not in ("", "false") else []
        return steps

    def step_named(self, name: str) -> WorkflowStep | None:
        """`Post NAME` is the step NAME too. None if no step, or more than one, can have had this name."""
        names = name, name.removeprefix("Post ")
        return _best([(max(fit(pattern_of(step.title), each) for each in names), step) for step in self.steps])


class _Link(NamedTuple):
    """One part of a name such as `caller / called`."""

    job: WorkflowJob
    name: str


class WorkflowFile:
    """A workflow, with the files that it calls as far as `texts` holds them. Raises InputError for its own alone."""

    def __init__(self, path: str, texts: Mapping[str, str]) -> None:
        self.path, self.texts = path, texts
        self.root = parse_yaml(texts[path])
        self._jobs = {path: _jobs_in(path, self.root)}
        self._chains: dict[str, list[_Link]] = {}
        self._needs: dict[WorkflowJob, set[str]] = {}
        if not self.jobs:
            raise InputError("has no jobs")

    @property
    def jobs(self) -> list[WorkflowJob]:
        return self.jobs_of(self.path)

    def jobs_of(self, file: str | None) -> list[WorkflowJob]:
        if file not in self._jobs and file in self.texts and file:
            try:
                self._jobs[file] = _jobs_in(file, parse_yaml(self.texts[file]))
            except InputError:
                self._jobs[file] = []
        return self._jobs.get(file or "", [])

    def job_named(self, name: str) -> WorkflowJob | None:
        """The job that holds the steps. None if it is in a file that we lack, or if two jobs can have this name."""
        chain = self._chain(name)
        return chain[-1].job if chain and not chain[-1].job.node["uses"].text else None

    def needs(self, name: str, other: str) -> bool | None:
        """Whether the job `name` waits for `other`, directly or through others. None where the file cannot tell."""
        own, theirs = self._chain(name), self._chain(other)
        for mine, its in zip(own, theirs, strict=False):
            if mine.job is not its.job:
                return its.job.id.lower() in self._needed(mine.job)
            if mine.name != its.name:  # cells of one matrix, which may have to take turns
                return None if mine.job.node["strategy"]["max-parallel"].text else False
        return False if name == other else None

    def _needed(self, job: WorkflowJob) -> set[str]:
        if job not in self._needs:
            by_id = {other.id.lower(): other for other in self.jobs_of(job.file)}
            needed: set[str] = set()
            waiting = [job]
            while waiting:
                new = ({name.lower() for name in waiting.pop().node["needs"].texts()} & by_id.keys()) - needed
                needed |= new
                waiting += [by_id[name] for name in new]
            self._needs[job] = needed
        return self._needs[job]

    def _chain(self, name: str) -> list[_Link]:
        if name not in self._chains:
            self._chains[name] = self._find(self.path, name, _DEEPEST_CALL)
        return self._chains[name]

    def _find(self, file: str | None, name: str, depth: int) -> list[_Link]:
        heads = [name[: slash.start()] for slash in re.finditer(" / ", name)][:_DEEPEST_CALL]
        fits = []
        for job in self.jobs_of(file) if depth else ():
            parts = heads if job.node["uses"].text else [name]
            scores = [(max(fit(pattern, part) for pattern in job.patterns), part) for part in parts]
            score, part = max(scores, key=lambda scored: scored[0], default=(-1, ""))
            fits.append((score, _Link(job, part)))
        if not (link := _best(fits)):
            return []
        return [link, *self._find(link.job.calls, name[len(link.name) + len(" / ") :], depth - 1)]


def _jobs_in(file: str, root: YamlNode) -> list[WorkflowJob]:
    jobs = root["jobs"].fields
    return [WorkflowJob(file, job_id, node) for job_id, node in jobs.items()] if len(jobs) <= _MOST_JOBS else []


def _best(scored: Iterable[tuple[int, T]]) -> T | None:
    ranked = sorted((pair for pair in scored if pair[0] >= 0), key=lambda pair: -pair[0])
    return ranked[0][1] if ranked and (len(ranked) == 1 or ranked[1][0] < ranked[0][0]) else None
