from __future__ import annotations

from django.db import models
from django.utils import timezone

from ingest.models import Repository, Run, Stream


class PinQuerySet(models.QuerySet["Pin"]):
    def active(self) -> PinQuerySet:
        return self.filter(lifted_at=None).exclude(expires_at__lte=timezone.now())

    def governing(self, stream: Stream, branch: str) -> Pin | None:
        """The most specific active pin: a job's, then a branch's, then the repository's; of equals, the newest."""
        pins = self.active().filter(repository_id=stream.repository_id, branch__in=["", branch])
        fitting = pins.filter(models.Q(stream=stream) | models.Q(stream=None)).select_related("run")
        return max(fitting, key=lambda pin: (bool(pin.stream_id), bool(pin.branch), pin.pk), default=None)


class Pin(models.Model):
    """A baseline that an admin chose. Lifting it keeps the row, as a record."""

    repository = models.ForeignKey(Repository, models.CASCADE, related_name="pins")
    run = models.ForeignKey(Run, models.RESTRICT, related_name="pins")
    branch = models.CharField(max_length=300, blank=True, help_text="Empty for every branch.")
    stream = models.ForeignKey(
        Stream,
        models.CASCADE,
        null=True,
        blank=True,
        related_name="pins",
        verbose_name="job",
        help_text="Empty for all.",
    )
    note = models.TextField(blank=True)
    expires_at = models.DateTimeField(null=True, blank=True)
    set_by = models.CharField(max_length=150, blank=True, help_text="A username. Empty for the command line.")
    set_at = models.DateTimeField(default=timezone.now)
    lifted_by = models.CharField(max_length=150, blank=True)
    lifted_at = models.DateTimeField(null=True, blank=True)

    objects = PinQuerySet.as_manager()

    class Meta:
        verbose_name = "baseline pin"

    def __str__(self) -> str:
        return f"{self.repository} at {self.run.sha[:7]}"

    @property
    def scope(self) -> str:
        return f"{self.stream or 'every job'}, on {self.branch or 'every branch'}"

    @property
    def description(self) -> str:
        """Enough to know it again."""
        who, why = f" by {self.set_by}" if self.set_by else "", f": “{self.note}”" if self.note else ""
        return f"the pin of {self.run.sha[:7]} for {self.scope}, set{who} on {self.set_at:%Y-%m-%d}{why}"

    @property
    def in_force(self) -> bool:
        return not self.lifted_at and not (self.expires_at and self.expires_at <= timezone.now())
