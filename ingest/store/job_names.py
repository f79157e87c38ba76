"""Finds or makes the name under which a job is kept."""

import re
from collections.abc import Sequence

from ingest.models import JobName, Repository, Run, Stream

_ID = re.compile(r"(?<![0-9A-Za-z])[0-9a-f]{7,64}(?![0-9A-Za-z])")


def job_names_for(repository: Repository, jobs: Sequence[tuple[Run, str]]) -> list[JobName]:
    """A new name starts as a stream of its own, until the repository is next arranged."""
    spellings = [(run.workflow, _spellings(run, name)) for run, name in jobs]
    stored = repository.job_names.filter(name__in={name for _, names in spellings for name in names})
    known = {(row.workflow, row.name): row for row in stored}
    found = []
    for workflow, names in spellings:
        key = workflow, next((name for name in names if (workflow, name) in known), names[-1])
        if key not in known:
            stream = Stream.objects.create(repository=repository, workflow=workflow, name=key[1])
            known[key] = repository.job_names.create(workflow=workflow, name=key[1], stream=stream)
        found.append(known[key])
    return found


def _spellings(run: Run, name: str) -> list[str]:
    """The names that it may be known by, and last the one to give it, such as `build <sha>`."""

    def placeholder(match: re.Match[str]) -> str:
        word = match[0]
        if run.sha.startswith(word):
            return "<sha>"
        return "<base>" if run.base_sha.startswith(word) else "<run>" if word == str(run.number) else word

    lasting = _ID.sub(placeholder, name)
    # For a pull request, `github.sha` is a merge commit that the run does not name.
    return [name, _ID.sub("<sha>", lasting), lasting] if run.pull and lasting == name else [name, lasting]
