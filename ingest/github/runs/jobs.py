"""Reads and stores one run's jobs. It can stop after any job, and go on from there."""

import time
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import replace

from django.utils import timezone

from ingest import limits
from ingest.github.api.client import Client
from ingest.github.api.credentials import has_credentials
from ingest.github.api.errors import MissingPermissionError
from ingest.github.api.payloads import Artifact, ListedJob
from ingest.github.discover.finished_runs import set_state
from ingest.github.runs.artifacts import RunArtifacts
from ingest.github.runs.filters import Filters
from ingest.github.runs.inputs import LOG, JobInputs, reading_slots
from ingest.github.runs.origin import Placement
from ingest.github.runs.workflow_source import attach_workflow
from ingest.models import Job, SeenRun
from ingest.schema.results import Results
from ingest.store import Origin, read_columns, store_job
from ingest.work import PassingError, Postponed

JOBS_AT_ONCE = 4
TURN_SECONDS = 10  # then a backfill's run makes way for more urgent work


class RunReading:
    """Other threads download. This one alone uses the database."""

    def __init__(
        self,
        github: Client,
        seen: SeenRun,
        filters: Filters,
        jobs: list[ListedJob],
        artifacts: list[Artifact],
        *,
        is_patient: bool,
    ) -> None:
        self._github, self._seen, self._is_patient = github, seen, is_patient
        self._wants_messages = filters.wants_messages
        self._unread = [job for job in jobs if filters.wants_job(job.name) and str(job.id) not in seen.progress]
        taken = {artifact_id for ids in seen.progress.values() for artifact_id in ids}
        self._artifacts = RunArtifacts(artifacts, jobs, filters, taken)
        self._progress = dict(seen.progress)
        self._faults: list[Exception] = []
        self._all_stored = True
        self._files = ExitStack()

    def run(self) -> None:
        if self._unread:
            placement = Placement(self._github, self._seen, is_patient=self._is_patient)
            self._faults += placement.faults
            try:
                self._read_jobs(placement)
            finally:
                SeenRun.objects.filter(pk=self._seen.pk).update(progress=self._progress)
            self._annotate(placement.warnings)
        if self._all_stored:
            if has_credentials():
                attach_workflow(self._github, self._seen)
            set_state(self._seen, SeenRun.State.STORED if has_credentials() else SeenRun.State.BARE)
        if self._faults:
            raise self._faults[0]

    def _read_jobs(self, placement: Placement) -> None:
        waiting: list[JobInputs] = []
        turn_ends = time.monotonic() + TURN_SECONDS

        def may_stop() -> bool:
            """Only with something gained, and nothing that the next turn would have to fetch again."""
            gained = len(self._progress) > len(self._seen.progress) and not waiting and not self._faults
            return gained and not self._seen.live and time.monotonic() >= turn_ends

        with self._files, ThreadPoolExecutor(JOBS_AT_ONCE, "download") as pool:
            for inputs in self._fetch_ahead(pool, may_stop):
                waiting.append(inputs)
                for ready in [job for job in waiting if not self._artifacts.may_have_more_for(job)]:
                    waiting.remove(ready)
                    self._store(ready, placement)
            if self._unread:
                raise Postponed(timezone.now(), "")
            self._wait_for_missing_logs(waiting)
            self._artifacts.give_the_rest(waiting)
            for inputs in waiting:
                self._store(inputs, placement)

    def _wait_for_missing_logs(self, waiting: list[JobInputs]) -> None:
        """A guess would last, and a log that may yet come could overturn it."""
        faults = [*self._faults, *(fault for inputs in waiting for fault in inputs.faults)]
        if waiting and self._is_patient and faults and isinstance(faults[0], PassingError):
            raise faults[0]

    def _fetch_ahead(self, pool: ThreadPoolExecutor, may_stop: Callable[[], bool]) -> Iterator[JobInputs]:
        started: deque[Future[JobInputs]] = deque()
        while True:
            while self._unread and len(started) < JOBS_AT_ONCE and not may_stop():
                inputs = JobInputs(self._github, self._unread.pop(0))
                self._files.callback(inputs.close)
                started.append(pool.submit(self._fetch, inputs))
            if not started:
                return
            yield started.popleft().result()

    def _fetch(self, inputs: JobInputs) -> JobInputs:
        if not has_credentials():
            inputs.miss(LOG, "GitHub gives no logs or artifacts without a token")
        elif inputs.job.ran:
            inputs.read_log()
            self._artifacts.give_by_id(inputs)
        return inputs

    def _store(self, inputs: JobInputs, placement: Placement) -> None:
        repository = self._github.repository
        base_sha = placement.base_sha(inputs.test_merge, has_log=inputs.has_log)
        changed_files = placement.changed_files(base_sha)
        with reading_slots:
            results = inputs.results()
            for item in () if self._wants_messages else results.measurements:
                if item.details:
                    item.details.pop("message", None)
            self._faults += inputs.faults
            if self._is_patient and any(not isinstance(fault, MissingPermissionError) for fault in inputs.faults):
                self._all_stored = False
                return
            if not (inputs.lacks_something and self._has_more_stored(inputs.job, results)):
                record = replace(placement.record(inputs.job, results), base_sha=base_sha, changed_files=changed_files)
                store_job(repository, record, Origin.GITHUB, live=self._seen.live)
        if not inputs.faults and not placement.faults:
            self._progress[str(inputs.job.id)] = inputs.artifact_ids

    def _has_more_stored(self, job: ListedJob, results: Results) -> bool:
        """Reading a run again must not lose what has expired since."""
        run = {"run__repository": self._github.repository, "run__key": str(self._seen.github_id)}
        stored = Job.objects.filter(**run, github_id=job.id).first()
        if not stored or Origin.GITHUB not in stored.parts:
            return False
        measured = len(read_columns([stored.pk], source=Origin.GITHUB)[stored.pk].labels)
        formats = set(stored.parts[Origin.GITHUB].get("formats", []))
        return measured > len(results.measurements) or not formats <= results.formats

    def _annotate(self, warnings: list[str]) -> None:
        runs = self._github.repository.runs.filter(key=str(self._seen.github_id), from_github=True)
        for run in runs.only("attempt", "warnings", "skipped", "repository"):
            notes = {
                "warnings": [*warnings, *self._artifacts.warnings[run.attempt]][: limits.MAX_WARNINGS_PER_JOB],
                "skipped": self._artifacts.skipped[run.attempt],
            }
            # A full re-run removes an earlier attempt's artifacts, but what was said of them still holds.
            changed = {
                name: value
                for name, value in notes.items()
                if value != getattr(run, name) and (value or run.attempt == self._seen.attempt)
            }
            if changed:
                runs.filter(pk=run.pk).update(**changed)
