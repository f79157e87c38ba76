"""Stores the text of workflows, and gives it back parsed."""

import json
from collections.abc import Iterable
from hashlib import sha256

from ingest.models import Repository, Role, WorkflowSource
from ingest.models.runs import NEWEST_FIRST
from ingest.workflows.files import FOLDER, WorkflowFile

_PULLS_TRIED = 20


def store_workflow(repository: Repository, workflow: WorkflowFile) -> int:
    digest = sha256(json.dumps([workflow.path, workflow.texts], sort_keys=True).encode()).hexdigest()
    content = {"path": workflow.path, "texts": workflow.texts}
    return repository.workflow_sources.get_or_create(digest=digest, defaults=content)[0].pk


def read_workflows(source_ids: Iterable[int]) -> dict[int, WorkflowFile]:
    return {row.pk: WorkflowFile(row.path, row.texts) for row in WorkflowSource.objects.filter(pk__in=set(source_ids))}


def current_workflow(repository: Repository, name: str) -> WorkflowFile | None:
    """The file that a patch should apply to: the default branch's, and never one that a pull request changed."""
    runs = repository.runs.filter(workflow=name, workflow_source__isnull=False).order_by(*NEWEST_FIRST)
    found = runs.filter(role=Role.HISTORY, branch=repository.default_branch).values_list("workflow_source", flat=True)
    if source_id := found.first():
        return read_workflows([source_id])[source_id]
    # A workflow may run only on pull requests.
    for run in runs.filter(base_branch=repository.default_branch, changed_files__isnull=False)[:_PULLS_TRIED]:
        if run.workflow_source_id and not changes_workflows(run.changed_files):
            return read_workflows([run.workflow_source_id])[run.workflow_source_id]
    return None


def changes_workflows(changed_files: list[str] | None) -> bool:
    """True also where that is not known."""
    return changed_files is None or any(path.startswith(FOLDER) for path in changed_files)
