"""A simulated job on a noisy runner: its steps, its log as GitHub writes one, and its artifacts."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from io import BytesIO
from random import Random

from ingest.formats import JobReader
from ingest.schema.records import JobRecord
from ingest.schema.results import Measurement

RUNNER_NOISE = 0.045  # shared by all that one job does
ITEM_NOISE = 0.025


@dataclass
class SavedCache:
    key: str
    ref: str
    size_bytes: int
    created_at: datetime
    last_accessed_at: datetime


class SimulatedJob:
    def __init__(self, run: JobRecord, name: str, runner: str, image_version: str) -> None:
        assert run.started
        self.random = Random(f"{run.repo} {run.run} {name}")
        queued = round(self.random.lognormvariate(2.6, 0.9) + (run.queued_seconds or 0))
        self.started = self.now = run.started + timedelta(seconds=queued)
        self.identity = (run.run, run.attempt, name)
        self.artifacts: dict[str, str] = {}
        self.saved_caches: list[SavedCache] = []
        self._record = replace(run, job=name, runner=runner, started=self.started, queued_seconds=queued)
        self._slowness = self.random.lognormvariate(0, RUNNER_NOISE)
        self._steps: list[Measurement] = []
        self._log: list[str] = []
        image = ["##[group]Runner Image", f"Image: {runner}", f"Version: {image_version}", "##[endgroup]"]
        self.step("Set up job", self.chore(2), image if image_version else [f"Runner name: '{runner}'"])
        self.step("Check out", self.chore(4), [*header("actions/checkout@v4"), f"HEAD is now at {run.sha[:7]}"])

    def timed(self, seconds: float) -> float:
        """How long work of that size takes on this runner, this time."""
        return round(seconds * self._slowness * self.random.lognormvariate(0, ITEM_NOISE), 3)

    def chore(self, seconds: float) -> float:
        """The same for a step that mostly waits for the network."""
        return seconds * self.random.lognormvariate(0, 0.15)

    def step(self, name: str, seconds: float, lines: Iterable[str] = (), *, failed: bool = False) -> None:
        self._steps.append(Measurement("step", name, "failed" if failed else "passed", round(seconds)))
        stamp = f"{self.now:%Y-%m-%dT%H:%M:%S}.0000000Z"
        self._log += [f"{stamp} {line}\n" for line in lines]
        self.now += timedelta(seconds=round(seconds))

    def upload(self, files: dict[str, str]) -> None:
        self.artifacts |= files
        self.step("Upload results", self.chore(2), header("actions/upload-artifact@v4"))

    def read(self) -> JobRecord:
        """The job as a sync would hand it to the store."""
        reader = JobReader()
        for name, text in {"job.log": "".join(self._log), **self.artifacts}.items():
            reader.read(BytesIO(text.encode()), name)
        results = reader.results(steps=self._steps)
        conclusion = "failure" if any(step.outcome == "failed" for step in self._steps) else "success"
        seconds = (self.now - self.started).total_seconds()
        return replace(self._record, seconds=seconds, conclusion=conclusion, results=results)


def header(command: str, section: str = "with", values: dict[str, str] | None = None) -> list[str]:
    """How the runner opens a step in the log."""
    given = [f"{section}:", *(f"  {key}: {value}" for key, value in values.items())] if values else []
    return [f"##[group]Run {command}", *given, "##[endgroup]"]
