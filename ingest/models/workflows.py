"""The text of workflows."""

from django.db import models

from ingest.models.repositories import Repository


class WorkflowSource(models.Model):
    """A workflow's file and those of the repository that it calls. All runs with the same text share one row."""

    repository = models.ForeignKey(Repository, models.CASCADE, related_name="workflow_sources", db_index=False)
    digest = models.CharField(max_length=64)
    path = models.TextField()
    texts = models.JSONField(help_text="By path.")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["repository", "digest"], name="workflow_source_digest")]

    def __str__(self) -> str:
        return self.path
