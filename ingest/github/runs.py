"""Reads one workflow run and stores its jobs. It can stop after any job, and go on from there."""

import time
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack

from django.utils import timezone

from ingest import limits
from ingest.github.artifacts import RunArtifacts
from ingest.github.client import Client
from ingest.github.credentials import has_credentials
from ingest.github.errors import MissingPermissionError, NotFoundError
from ingest.github.filters import Filters
from ingest.github.inputs import LOG, JobInputs, reading_slots
from ingest.github.payloads import Artifact, JobFacts, RunFacts, instant, without_copies
from ingest.github.placing import Placement
from ingest.github.sessions import session
from ingest.models import Job, SeenRun, Work
from ingest.results import Results
from ingest.store import Source, read_columns, store_job
from ingest.work import PassingError, Postponed

JOBS_AT_ONCE = 4
TURN_SECONDS = 10  # then a backfill's run makes way for more urgent work
TRIES_FOR_WHOLE_JOBS = 2  # after these, a job is stored with what could be had, and completed if a later try can


def read_run(work: Work) -> None:
    repository = work.repository
    if not repository or not repository.tracked:
        return
    seen = repository.seen_runs.filter(github_id=work.key.split()[1]).first()
    if not seen:
        return
    filters = Filters(repository)
    if not filters.wants_workflow(RunFacts(**seen.facts)):
        _set_state(seen, SeenRun.State.FILTERED)
        return
    with session(repository) as github:
        if not seen.live:
            github.pacer.check_reserve()
        try:
            jobs = _list_jobs(github, seen, is_patient=work.faults < TRIES_FOR_WHOLE_JOBS)
            artifacts = _list_artifacts(github, seen) if jobs and has_credentials() else []
        except NotFoundError:
            github.get("")  # raises if it is the repository that cannot be seen
            seen.delete()
            return
        _Reading(github, seen, filters, jobs, artifacts, is_patient=work.faults < TRIES_FOR_WHOLE_JOBS).run()


def _list_jobs(github: Client, seen: SeenRun, *, is_patient: bool) -> list[JobFacts]:
    """Of every finished attempt, each once. A skipped job never ran, and has nothing to store."""
    listed = {job["id"]: job for job in github.items(f"actions/runs/{seen.github_id}/jobs", "jobs", filter="all")}
    jobs = [job for job in map(JobFacts.of, listed.values()) if job.attempt <= seen.attempt]
    if seen.live and is_patient and not all(job.conclusion for job in jobs):
        raise PassingError("GitHub lists a job of this finished run as still running.")
    ran = [job for job in jobs if job.conclusion not in (None, "skipped")]
    return without_copies(ran, seen.attempt, instant(seen.facts["attempt_started"]))


def _list_artifacts(github: Client, seen: SeenRun) -> list[Artifact]:
    listed = github.items(f"actions/runs/{seen.github_id}/artifacts", "artifacts")
    return list({artifact["id"]: Artifact.of(artifact) for artifact in listed}.values())


def _set_state(seen: SeenRun, state: SeenRun.State) -> None:
    """Unless a newer attempt was noted meanwhile."""
    SeenRun.objects.filter(pk=seen.pk, attempt=seen.attempt).update(state=state)


class _Reading:
    """Other threads download. This one alone uses the database."""

    def __init__(
        self,
        github: Client,
        seen: SeenRun,
        filters: Filters,
        jobs: list[JobFacts],
        artifacts: list[Artifact],
        *,
        is_patient: bool,
    ) -> None:
        self._github, self._seen, self._is_patient = github, seen, is_patient
        self._unread = [job for job in jobs if filters.wants_job(job.name) and str(job.id) not in seen.progress]
        taken = {artifact_id for ids in seen.progress.values() for artifact_id in ids}
        self._artifacts = RunArtifacts(artifacts, jobs, filters, taken)
        self._progress = dict(seen.progress)
        self._faults: list[Exception] = []
        self._all_stored = True
        self._files = ExitStack()

    def run(self) -> None:
        if self._unread:
            placement = Placement(self._github, self._seen)
            try:
                self._read_jobs(placement)
            finally:
                SeenRun.objects.filter(pk=self._seen.pk).update(progress=self._progress)
            self._annotate(placement.warnings)
        if self._all_stored:
            _set_state(self._seen, SeenRun.State.STORED if has_credentials() else SeenRun.State.BARE)
        if self._faults:
            raise self._faults[0]

    def _read_jobs(self, placement: Placement) -> None:
        turn_ends = time.monotonic() + TURN_SECONDS
        waiting: list[JobInputs] = []
        with self._files, ThreadPoolExecutor(JOBS_AT_ONCE, "download") as pool:
            for inputs in self._fetch_ahead(pool, lambda: waiting or self._faults or time.monotonic() < turn_ends):
                waiting.append(inputs)
                for ready in [job for job in waiting if not self._artifacts.may_have_more_for(job)]:
                    waiting.remove(ready)
                    self._store(ready, placement)
            if self._unread:
                raise Postponed(timezone.now(), "")
            self._artifacts.give_the_rest(waiting)
            for inputs in waiting:
                self._store(inputs, placement)

    def _fetch_ahead(self, pool: ThreadPoolExecutor, keep_going: Callable[[], object]) -> Iterator[JobInputs]:
        started: deque[Future[JobInputs]] = deque()
        while True:
            while self._unread and len(started) < JOBS_AT_ONCE and (self._seen.live or keep_going()):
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
        with reading_slots:
            results = inputs.results()
            self._faults += inputs.faults
            if self._is_patient and any(not isinstance(fault, MissingPermissionError) for fault in inputs.faults):
                self._all_stored = False
                return
            if not (inputs.lacks_something and self._has_more_stored(inputs.job, results)):
                store_job(
                    repository, placement.record(inputs.job, base_sha, results), Source.GITHUB, live=self._seen.live
                )
        if not inputs.faults:
            self._progress[str(inputs.job.id)] = inputs.artifact_ids

    def _has_more_stored(self, job: JobFacts, results: Results) -> bool:
        """Reading a run again must not lose what has expired since."""
        run = {"run__repository": self._github.repository, "run__key": str(self._seen.github_id)}
        stored = Job.objects.filter(**run, github_id=job.id).first()
        if not stored or Source.GITHUB not in stored.parts:
            return False
        measured = len(read_columns([stored.pk], source=Source.GITHUB)[stored.pk].labels)
        formats = set(stored.parts[Source.GITHUB].get("formats", []))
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
