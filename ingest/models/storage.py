"""Opaque rows. Only `ingest.store.encoding` knows what their bytes mean."""

from django.db import models

from ingest.models.repositories import Repository
from ingest.models.runs import Job


class NamePage(models.Model):
    """A stretch of a repository's catalogue."""

    repository = models.ForeignKey(Repository, models.CASCADE, related_name="name_pages", db_index=False)
    number = models.IntegerField()
    end = models.IntegerField(help_text="One past its last label.")
    data = models.BinaryField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["repository", "number"], name="name_page_number")]

    def __str__(self) -> str:
        return f"Names, page {self.number}"


class Block(models.Model):
    """The measurements that one source gave for one job, within one range of labels."""

    job = models.ForeignKey(Job, models.CASCADE, related_name="blocks", db_index=False)
    number = models.IntegerField()
    source = models.CharField(max_length=10)
    data = models.BinaryField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["job", "number", "source"], name="block_number")]

    def __str__(self) -> str:
        return f"Measurements, block {self.number}"
