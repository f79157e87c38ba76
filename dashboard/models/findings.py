from __future__ import annotations

from typing import TYPE_CHECKING

from django.conf import settings
from django.db import models
from django.utils import timezone

from dashboard.analysis.model.events import CAUSES
from ingest.models import Repository, Run, Stream
from ingest.schema.results import Json

if TYPE_CHECKING:
    from django.contrib.auth.models import User

NEWEST_FINDINGS = ("-first_run__position", "type", "job", "summary")


class Triage(models.TextChoices):
    ACKNOWLEDGED = "acknowledged", "Acknowledged"
    ACCEPTED = "accepted", "Accepted as intended"
    DISMISSED = "dismissed", "Dismissed"


class FindingQuerySet(models.QuerySet["Finding"]):
    def listed(self, repository: Repository) -> FindingQuerySet:
        """Newest first."""
        found = self.filter(repository=repository, withdrawn=False).select_related("first_run", "end_run", "stream")
        return found.order_by(*NEWEST_FINDINGS)

    def reported(self, repository: Repository, branch: str | None = None) -> FindingQuerySet:
        """What the command and the API list: one branch's, or else the default branch's and pull requests'."""
        usual = models.Q(branch=repository.default_branch) | models.Q(pull__isnull=False)
        return self.listed(repository).filter(models.Q(branch=branch) if branch else usual)

    def needing_attention(self) -> FindingQuerySet:
        return self.filter(withdrawn=False, over=False, triage__in=["", Triage.ACKNOWLEDGED])


class Finding(models.Model):
    """One event, however many items and runs it spans."""

    repository = models.ForeignKey(Repository, models.CASCADE, related_name="findings")
    stream = models.ForeignKey(Stream, models.CASCADE, related_name="findings")
    branch = models.CharField(max_length=300, blank=True, help_text="Empty on a pull request.")
    pull = models.BigIntegerField(null=True, blank=True)
    type = models.CharField(max_length=20)
    cause = models.CharField(max_length=20, blank=True, choices=[(name, name) for name in CAUSES])
    job = models.CharField(max_length=300)
    previous_run = models.ForeignKey(
        Run, models.SET_NULL, null=True, blank=True, related_name="+", help_text="The last run before it."
    )
    first_run = models.ForeignKey(Run, models.CASCADE, related_name="+", help_text="The first run that shows it.")
    end_run = models.ForeignKey(
        Run, models.SET_NULL, null=True, blank=True, related_name="+", help_text="The first run without it."
    )
    over = models.BooleanField(default=False)
    window = models.IntegerField(
        default=0, editable=False, help_text="Where the core of the window that found it starts."
    )
    withdrawn = models.BooleanField(
        default=False, help_text="Later analysis no longer finds it. It is hidden, and keeps its id in case it returns."
    )
    before = models.FloatField(null=True, blank=True)
    after = models.FloatField(null=True, blank=True)
    seconds_lost = models.FloatField(null=True, blank=True, help_text="Per run.")
    summary = models.TextField()
    advice = models.TextField(blank=True)
    items = models.JSONField(default=list, blank=True, help_text="Each `ItemChange`, largest first.")
    evidence = models.JSONField(default=dict, blank=True)
    flaky = models.BooleanField(default=False)
    triage = models.CharField(max_length=20, blank=True, choices=Triage)
    triage_note = models.TextField(blank=True)
    triaged_by = models.ForeignKey(settings.AUTH_USER_MODEL, models.SET_NULL, null=True, blank=True, related_name="+")
    triaged_at = models.DateTimeField(null=True, blank=True)
    notified_at = models.DateTimeField(null=True, blank=True)
    created_at = models.DateTimeField(default=timezone.now)

    objects = FindingQuerySet.as_manager()

    class Meta:
        permissions = [("triage_finding", "Can triage findings")]
        indexes = [models.Index(fields=["stream", "pull", "branch"], name="finding_by_place")]

    def __str__(self) -> str:
        return self.summary

    def get_absolute_url(self) -> str:
        return f"{self.repository.get_absolute_url()}findings/{self.pk}/"

    @property
    def state(self) -> str:
        """`open`, a triage decision while it lasts, or `closed`."""
        return "closed" if self.over else self.triage or "open"

    @property
    def names(self) -> list[str]:
        return list(dict.fromkeys(item["name"] for item in self.items))

    def set_triage(self, decision: str, user: User, note: str) -> None:
        """An empty decision reopens it."""
        self.triage, self.triaged_by, self.triage_note, self.triaged_at = decision, user, note, timezone.now()
        self.save(update_fields=["triage", "triaged_by", "triage_note", "triaged_at"])

    def to_json(self) -> Json:
        return {
            "id": self.pk,
            "state": self.state,
            "type": self.type,
            "cause": self.cause or None,
            "workflow": self.first_run.workflow,
            "job": self.job,
            "run": self.first_run.number,
            "sha": self.first_run.sha,
            "branch": self.first_run.branch,
            "pull": self.pull,
            "names": self.names,
            "before": self.before,
            "after": self.after,
            "seconds_lost": self.seconds_lost,
            "summary": self.summary,
            "advice": self.advice,
            "flaky": self.flaky,
            "end_sha": self.end_run.sha if self.end_run else None,
            "triage": self.triage or None,
        }
