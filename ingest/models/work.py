from django.db import models
from django.utils import timezone

from ingest.models.repositories import Repository


class Work(models.Model):
    """Something still to do. The row is the truth, and is deleted once done; the queue only wakes a worker."""

    kind = models.CharField(max_length=40)
    key = models.CharField(max_length=200, blank=True)
    repository = models.ForeignKey(Repository, models.CASCADE, null=True, blank=True, related_name="work")
    payload = models.JSONField(default=dict, blank=True)
    priority = models.SmallIntegerField(help_text="Lowest first.")
    not_before = models.DateTimeField(default=timezone.now)
    batching = models.BooleanField(default=False, help_text="It waits only for more to gather, and may start early.")
    requests = models.IntegerField(default=1, help_text="A rise while it runs makes it run again.")
    owner = models.CharField(max_length=200, blank=True)
    lease_until = models.DateTimeField(null=True, blank=True)
    faults = models.IntegerField(default=0, help_text="Tries that ended in an error.")
    deaths = models.IntegerField(default=0, help_text="Tries during which the process died.")
    failed = models.BooleanField(default=False, help_text="Set aside until it is retried or requested again.")
    error = models.TextField(blank=True)
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        verbose_name_plural = "work"
        constraints = [models.UniqueConstraint(fields=["kind", "key"], name="work_key")]
        indexes = [models.Index(fields=["priority", "repository", "id"], name="work_turn")]

    def __str__(self) -> str:
        return f"{self.kind} {self.key}".strip()


class Worker(models.Model):
    """A worker process's latest sign of life."""

    name = models.CharField(max_length=200, unique=True)
    seen_at = models.DateTimeField()
    queues = models.CharField(max_length=100)

    def __str__(self) -> str:
        return self.name
