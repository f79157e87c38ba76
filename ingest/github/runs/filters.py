"""Which workflows, jobs and artifacts are read."""

from fnmatch import fnmatchcase

from ingest import limits
from ingest.github.api.payloads import Artifact, RunFacts
from ingest.models import Repository, SyncFilters


def is_chosen(patterns: str, *names: str) -> bool:
    """The last line that matches any of the names decides. A list that starts by leaving out takes the rest."""
    lines = [line for line in map(str.strip, patterns.splitlines()) if line]
    for line in reversed(lines):
        # Job names hold square brackets more often than patterns need them.
        pattern = line.removeprefix("!").strip().lower().replace("[", "[[]")
        if any(fnmatchcase(name.lower(), pattern) for name in names):
            return not line.startswith("!")
    return not lines or lines[0].startswith("!")


class Filters:
    def __init__(self, row: SyncFilters) -> None:
        self._row = row

    @classmethod
    def of(cls, repository: Repository) -> "Filters":
        return cls(SyncFilters.objects.filter(repository=repository).first() or SyncFilters())

    @property
    def wants_messages(self) -> bool:
        return self._row.failure_messages

    def wants_workflow(self, run: RunFacts) -> bool:
        return is_chosen(self._row.workflows, run.workflow, run.file)

    def wants_job(self, name: str) -> bool:
        return is_chosen(self._row.jobs, name)

    def wants_artifact_named(self, name: str) -> bool:
        return is_chosen(self._row.artifacts, name)

    def reason_to_skip(self, artifact: Artifact) -> str | None:
        if not self.wants_artifact_named(artifact.name):
            return "the artifact filter leaves it out"
        if artifact.size_bytes > self._row.max_artifact_mib * limits.MIB:
            size = f"{artifact.size_bytes / limits.MIB:,.0f} MiB"
            return f"at {size} it is larger than this repository's limit of {self._row.max_artifact_mib:,} MiB"
        return None
