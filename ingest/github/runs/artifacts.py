"""Shares out one run's artifacts among its jobs, and accounts for those that no job gets."""

import threading
from collections import defaultdict

from ingest.github.api.payloads import Artifact, ListedJob
from ingest.github.runs.filters import Filters
from ingest.github.runs.inputs import JobInputs
from ingest.github.runs.joining import guess_job, possible_uploaders, running_then
from ingest.schema.results import Json


class RunArtifacts:
    def __init__(self, listed: list[Artifact], jobs: list[ListedJob], filters: Filters, taken: set[int]) -> None:
        """`taken` holds the ids that an earlier pass over this run gave out."""
        self.warnings: defaultdict[int, list[str]] = defaultdict(list)  # by attempt
        self.skipped: defaultdict[int, list[Json]] = defaultdict(list)
        self._jobs, self._filters, self._lock = jobs, filters, threading.Lock()
        self._left_out = [job for job in jobs if not filters.wants_job(job.name)]
        for job in self._left_out:
            self.skipped[job.attempt].append(
                {"kind": "job", "name": job.name, "reason": "the job filter leaves it out"}
            )
        self._listed_names = {artifact.id: artifact.name for artifact in listed}
        self._free: dict[int, Artifact] = {}
        for artifact in sorted(listed, key=lambda artifact: artifact.id):
            if reason := filters.reason_to_skip(artifact):
                self._skip(artifact, reason)
            elif artifact.id not in taken:
                self._free[artifact.id] = artifact
        self._guesses = {artifact.id: guess_job(artifact, jobs) for artifact in self._free.values()}

    def give_by_id(self, inputs: JobInputs) -> None:
        """Downloads what the job's log names by id. Of one name uploaded twice, only the later counts.

        The name is GitHub's where it still has one: a log calls every upload that is not zipped "artifact".
        """
        logged = {artifact_id: name for name, artifact_id in reversed(inputs.uploads) if artifact_id}
        latest = {self._listed_names.get(number, name): number for number, name in sorted(logged.items())}
        for name, artifact_id in latest.items():
            with self._lock:
                artifact = self._free.pop(artifact_id, None)
            if artifact:
                self._give(artifact, inputs)
            elif artifact_id not in self._listed_names and self._filters.wants_artifact_named(name):
                inputs.miss(name, "is no longer on GitHub: it expired, or a re-run or a later step removed it")

    def may_have_more_for(self, inputs: JobInputs) -> bool:
        """Whether the job must wait until every log of the run has had its say."""
        names = _names_without_id(inputs)
        with self._lock:
            free = list(self._free.values())
        return any(
            artifact.name in names
            or ((guess := self._guesses[artifact.id]) and guess.job is inputs.job)
            or (not inputs.has_log and running_then(artifact, [inputs.job]))
            for artifact in free
        )

    def give_the_rest(self, waiting: list[JobInputs]) -> None:
        by_job = {inputs.job: inputs for inputs in waiting}
        given: set[tuple[int, str]] = set()
        for artifact in reversed(self._free.values()):  # newest first: it wins over an older namesake
            job, evidence = self._owner(artifact, waiting)
            if job and job in self._left_out:
                self._skip(artifact, f"it seems to be from {job.name}, which the job filter leaves out")
            elif job is None or job not in by_job:
                why = evidence if job is None else f"it seems to be from {job.name}, which was stored without it"
                self.warnings[self._attempt(artifact)].append(f"{artifact.name}: could not be joined to a job: {why}")
            elif (job.id, artifact.name) in given or self._has_newer(by_job[job], artifact):
                self._skip(artifact, "a newer artifact has the same name")
            else:
                given.add((job.id, artifact.name))
                self._give(artifact, by_job[job])
                if evidence:
                    by_job[job].warn(artifact.name, f"was joined to this job by its {evidence}, since no log names it")

    def _owner(self, artifact: Artifact, waiting: list[JobInputs]) -> tuple[ListedJob | None, str]:
        """The job and what a guess rests on, or no job and why."""
        claimants = [inputs.job for inputs in waiting if artifact.name in _names_without_id(inputs)]
        if len(claimants) > 1:
            claimants = possible_uploaders(artifact, claimants) or claimants
        if len(claimants) > 1:
            return None, f"{len(claimants)} jobs upload to that name. Give each job's artifact a name of its own"
        if claimants:
            return claimants[0], ""
        # A job whose log was read and does not name it is the less likely source.
        unread = [inputs.job for inputs in waiting if not inputs.has_log] + self._left_out
        suspects = running_then(artifact, unread)
        guess = self._guesses[artifact.id]
        if suspects and not (guess and guess.job in unread):
            guess = guess_job(artifact, suspects)
        if guess:
            return guess.job, guess.evidence
        return None, "no log names it, and neither its name nor its time points to one job"

    def _has_newer(self, inputs: JobInputs, artifact: Artifact) -> bool:
        names = {self._listed_names.get(number, name) for name, number in inputs.uploads if number}
        return artifact.name in names

    def _give(self, artifact: Artifact, inputs: JobInputs) -> None:
        inputs.artifact_ids.append(artifact.id)
        inputs.fetch(artifact)

    def _skip(self, artifact: Artifact, reason: str) -> None:
        self.skipped[self._attempt(artifact)].append({"kind": "artifact", "name": artifact.name, "reason": reason})

    def _attempt(self, artifact: Artifact) -> int:
        return max((job.attempt for job in possible_uploaders(artifact, self._jobs)), default=1)


def _names_without_id(inputs: JobInputs) -> set[str]:
    """upload-artifact printed no id before version 4."""
    return {name for name, artifact_id in inputs.uploads if artifact_id is None}
