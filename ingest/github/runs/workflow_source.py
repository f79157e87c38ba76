"""The file that a run followed. GitHub is asked only where no run that is stored can have had the same one."""

import base64
import time
from collections.abc import Iterator
from contextlib import suppress
from urllib.parse import quote

from django.db.models import QuerySet

from ingest import limits
from ingest.errors import InputError
from ingest.github.api.client import Client
from ingest.github.api.errors import REFUSED, UNANSWERED
from ingest.github.runs.changes import pushes_like
from ingest.models import Role, Run, SeenRun
from ingest.store.workflows import changes_workflows, store_workflow
from ingest.workflows.files import FOLDER, WorkflowFile

MOST_FILES = 20
RETRY_SECONDS = 3_600  # after a file could not be had
_RUNS_TRIED = 5

_missed_at: dict[tuple[int | None, str, bool], float] = {}


def attach_workflow(github: Client, seen: SeenRun) -> None:
    """Only to runs that are judged. Without the file, `needs` are guessed and advice is not a patch."""
    repository = github.repository
    attempts = repository.runs.filter(key=str(seen.github_id), from_github=True)
    run = attempts.filter(workflow_source=None).exclude(role=Role.OTHER).first()
    if not run or not (run.pull or run.branch == repository.default_branch):
        return
    # A pull request runs its merge's file, which is its base's unless it changes one.
    is_the_bases = run.pull and run.base_sha and not changes_workflows(run.changed_files)
    sha = run.base_sha if is_the_bases else run.sha
    path = FOLDER + seen.facts["file"]
    alike = repository.runs.filter(workflow=run.workflow, workflow_source__path=path)
    if source_id := next(_same_sources(alike, run, seen, sha), None) or _fetch(github, path, sha, run.pull):
        attempts.update(workflow_source=source_id)


def _same_sources(alike: QuerySet[Run], run: Run, seen: SeenRun, sha: str) -> Iterator[int]:
    def sources(runs: QuerySet[Run], *, if_unchanged: bool = False) -> list[int]:
        rows = runs.values_list("workflow_source", "changed_files")[:_RUNS_TRIED]
        return [source for source, changed in rows if not (if_unchanged and changes_workflows(changed))]

    yield from sources(alike.filter(sha=sha, pull=run.pull if sha == run.sha else None))
    yield from sources(alike.filter(base_sha=sha, pull__isnull=False), if_unchanged=True)
    if run.pull:
        return
    pushes = pushes_like(seen).values_list("github_id", flat=True)
    if not changes_workflows(run.changed_files):
        before = pushes.filter(created_at__lt=seen.created_at).order_by("-created_at").first()
        yield from sources(alike.filter(key=str(before)))
    after = pushes.filter(created_at__gt=seen.created_at).order_by("created_at").first()  # a backfill goes backwards
    yield from sources(alike.filter(key=str(after)), if_unchanged=True)


def _fetch(github: Client, path: str, sha: str, pull: int | None) -> int | None:
    key = github.repository.github_id, path, bool(pull)  # a pull request's broken file says nothing of the branch's
    if not path.endswith((".yml", ".yaml")) or time.monotonic() < _missed_at.get(key, -RETRY_SECONDS) + RETRY_SECONDS:
        return None
    try:
        texts = {path: _text(github, path, sha)}
        workflow, files = WorkflowFile(path, texts), [path]
        for file in files:
            for called in (job.calls for job in workflow.jobs_of(file)):
                if called and called not in files and len(files) < MOST_FILES:
                    files.append(called)
                    with suppress(InputError, *REFUSED):
                        texts[called] = _text(github, called, sha)
    except (InputError, *UNANSWERED):
        _missed_at[key] = time.monotonic()
        return None
    return store_workflow(github.repository, workflow)


def _text(github: Client, path: str, sha: str) -> str:
    found = github.get(f"contents/{quote(path)}", ref=sha)
    if not isinstance(found, dict) or found.get("encoding") != "base64" or found["size"] > limits.MAX_WORKFLOW_BYTES:
        raise InputError(f"{path} is not a file within the limit")
    try:
        text = base64.b64decode(found["content"]).decode()
    except ValueError:
        raise InputError(f"{path} is not UTF-8") from None
    if "\0" in text:  # PostgreSQL could not hold it
        raise InputError(f"{path} is not text")
    return text
