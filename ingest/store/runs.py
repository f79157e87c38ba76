"""Finds or makes the run that a job belongs to, and keeps the run's facts and start current."""

import hashlib
from collections import defaultdict
from collections.abc import Collection, Sequence
from datetime import datetime
from typing import Any

from django.db.models import Min
from django.utils import timezone

from ingest.arrange.changes import mark_run_changed
from ingest.arrange.sightings import follow_start
from ingest.models import Job, JobName, Repository, Role, Run
from ingest.schema.records import MERGE_QUEUE_PREFIX, JobRecord, mirrored_pull
from ingest.store.job_names import job_names_for

# These build whatever someone asked for, or the base branch's code on a pull request's behalf.
_NEVER_JUDGED = ("workflow_dispatch", "repository_dispatch", "workflow_run", "pull_request_target", "merge_group")


_Stored = dict[tuple[str, int], list[Run]]  # by key and attempt


def place_runs(repository: Repository, records: Sequence[JobRecord], *, from_github: bool) -> list[Run]:
    """Each record's run. Records of one run get the same object."""
    facts = [_facts(repository, record) for record in records]
    rows_of: dict[tuple[str, str, int], list[int]] = defaultdict(list)
    for row, record in enumerate(records):
        rows_of[record.workflow, _key(record, facts[row], with_start=True), record.attempt].append(row)
    keys = {key for _, key, _ in rows_of} | {_key(*pair, with_start=False) for pair in zip(records, facts, strict=True)}
    stored: _Stored = defaultdict(list)
    for known in repository.runs.filter(key__in=keys):
        stored[known.key, known.attempt].append(known)
    runs: dict[int, Run] = {}
    for (_, key, _), rows in rows_of.items():
        first, first_facts = records[rows[0]], facts[rows[0]]
        run = _existing(stored, first, first_facts, key, from_github=from_github)
        if run is None:
            start = min(filter(None, (records[row].started for row in rows)), default=timezone.now())
            times = {"started": start, "first_started": start, "position": start}
            identity = {"workflow": first.workflow, "key": key, "number": first.run, "attempt": first.attempt}
            run = repository.runs.create(**identity, **first_facts, **times, from_github=from_github)
            stored[key, first.attempt].append(run)
        if from_github or not run.from_github:  # An upload knows less than GitHub: its sha may be the test merge's.
            for row in rows:
                _update(run, facts[row] | {"from_github": from_github, "workflow": first.workflow or run.workflow})
        runs |= dict.fromkeys(rows, run)
    return [runs[row] for row in range(len(records))]


def refresh_starts(repository: Repository, runs: Collection[Run]) -> None:
    """Derives each start from the jobs, so that it is the same whichever job or attempt arrived first."""
    jobs = Job.objects.filter(run__in=repository.runs.filter(key__in={run.key for run in runs}))
    starts: dict[tuple[str, str], dict[int, datetime]] = defaultdict(dict)
    for workflow, key, pk, start in jobs.values_list("run__workflow", "run__key", "run_id").annotate(Min("started")):
        starts[workflow, key][pk] = start
    for run in runs:
        _refresh_start(repository, run, starts[run.workflow, run.key])


def _refresh_start(repository: Repository, run: Run, starts: dict[int, datetime]) -> None:
    """`starts` has that of each attempt."""
    if run.started != starts[run.pk]:
        run.started = starts[run.pk]
        run.save(update_fields=["started"])
    first = min(starts.values())
    if len(starts) == 1 and run.first_started == first:
        return
    for attempt in repository.runs.filter(key=run.key, workflow=run.workflow).exclude(first_started=first):
        mark_run_changed(attempt)
        old_start, attempt.first_started, attempt.position = attempt.first_started, first, first
        attempt.placed = False
        attempt.save(update_fields=["first_started", "position", "placed"])
        mark_run_changed(attempt)
        follow_start(repository, attempt, old_start)
    run.refresh_from_db(fields=["first_started", "position"])


def _facts(repository: Repository, record: JobRecord) -> dict[str, Any]:
    branch = record.branch or repository.default_branch
    pull = record.pull or mirrored_pull(branch)
    event = record.event or ("pull_request" if record.pull else "push")
    return {
        "event": event,
        "branch": branch,
        "sha": record.sha,
        "pull": pull,
        "base_sha": record.base_sha or "",
        "base_branch": record.base_branch or "",
        "fork": record.fork,
        "message": record.message or "",
        **({"changed_files": record.changed_files} if record.changed_files else {}),
        "role": _role(event, branch, pull, fork=record.fork),
    }


def _role(event: str, branch: str, pull: int | None, *, fork: bool) -> Role:
    if event == "merge_group" and not branch.startswith(MERGE_QUEUE_PREFIX):
        return Role.HISTORY
    if pull:
        return Role.OTHER if event in _NEVER_JUDGED else Role.PULL
    return Role.HISTORY if event in ("push", "schedule") and not fork else Role.OTHER


def _key(record: JobRecord, facts: dict[str, Any], *, with_start: bool) -> str:
    if record.run is not None:
        return str(record.run)
    # One commit may be built both for a pull request and on a branch; neither replaces the other.
    place = hashlib.sha256(str(facts["pull"] or facts["branch"]).encode()).hexdigest()[:8]
    start = f" {record.started.isoformat()}" if with_start and record.started else ""
    return f"{record.sha} {place}{start}"


def _existing(stored: _Stored, record: JobRecord, facts: dict[str, Any], key: str, *, from_github: bool) -> Run | None:
    namesakes = {run.workflow: run for run in stored[key, record.attempt]}
    if record.workflow in namesakes:
        return namesakes[record.workflow]
    if record.run is None:
        # The export of a job that was given no start shows the time at which it was stored.
        undated = stored[_key(record, facts, with_start=False), record.attempt]
        return next((run for run in undated if (run.workflow, run.started) == (record.workflow, record.started)), None)
    # An upload from inside a GitHub run need not name the workflow, whichever of the two arrives first.
    if from_github:
        return namesakes.get("")
    return None if record.workflow else next((run for run in namesakes.values() if run.from_github), None)


def _update(run: Run, facts: dict[str, Any]) -> None:
    # Only some of a run's jobs may know its base.
    changed = {name: value for name, value in facts.items() if value != "" and getattr(run, name) != value}
    if not changed:
        return
    mark_run_changed(run)
    changed["placed"] = False
    for name, value in changed.items():
        setattr(run, name, value)
    run.save(update_fields=list(changed))
    if "workflow" in changed:
        jobs = list(run.jobs.select_related("job_name"))
        JobName.objects.filter(pk__in=[job.job_name_id for job in jobs]).update(grouped=False)  # may be unused now
        renamed = job_names_for(run.repository, [(run, job.name) for job in jobs])
        for job, job_name in zip(jobs, renamed, strict=True):
            run.jobs.filter(pk=job.pk).update(
                job_name=job_name, given_name="" if job.name == job_name.name else job.name
            )
    mark_run_changed(run)
