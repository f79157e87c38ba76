from __future__ import annotations

from dataclasses import dataclass, field
from datetime import datetime

from django.db import models
from django.utils import timezone

from dashboard.analysis.finding_types import TYPES, title_of
from dashboard.analysis.model.events import CAUSES
from dashboard.models.long_json import LongJSONField
from ingest.models import Repository, Run, Stream
from ingest.schema.results import Json

NEWEST_FINDINGS = ("-first_run__position", "type", "job", "summary")


class Triage(models.TextChoices):
    ACKNOWLEDGED = "acknowledged", "Acknowledged"
    ACCEPTED = "accepted", "Accepted as intended"
    DISMISSED = "dismissed", "Dismissed"


NEEDING_ATTENTION = models.Q(over=False, triage__in=["", Triage.ACKNOWLEDGED]) & ~models.Q(type="improvement")


@dataclass(frozen=True)
class Decision:
    triage: str  # empty: it was reopened
    note: str = ""
    by: str = ""  # a username, which outlives its account; empty for compilewatch itself
    at: datetime = field(default_factory=timezone.now)
    cost: float | None = field(default=None, compare=False)  # as `Finding.cost` was then

    @property
    def label(self) -> str:
        return str(Triage(self.triage).label) if self.triage else "Reopened"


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
        return self.filter(NEEDING_ATTENTION, withdrawn=False)

    def of_same_events(self, findings: models.QuerySet[Finding]) -> FindingQuerySet:
        """Those findings, and the same events' in other jobs. Keys are unique only within a repository."""
        events = findings.filter(withdrawn=False).exclude(event="").values("event")
        return self.filter(models.Q(pk__in=findings.values("pk")) | models.Q(event__in=events, withdrawn=False))


class Finding(models.Model):
    """One event in one job, however many items and runs it spans."""

    repository = models.ForeignKey(Repository, models.CASCADE, related_name="findings", db_index=False)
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
    paid_share = models.FloatField(default=1, help_text="How much of that the job's time shows, in an average run.")
    own_title = models.CharField(max_length=60, blank=True, default="", help_text="In place of its type's title.")
    summary = models.TextField()
    advice = models.TextField(blank=True)
    items = LongJSONField(default=list, blank=True, help_text="Each `ItemChange`, largest first.")
    evidence = models.JSONField(default=dict, blank=True)
    flaky = models.BooleanField(default=False)
    event = models.CharField(max_length=20, blank=True, help_text="The same for one event's findings in all jobs.")
    tied = models.BooleanField(default=False, editable=False, help_text="It has not changed since `event` was set.")
    triage = models.CharField(max_length=20, blank=True, choices=Triage)
    decisions = models.JSONField(default=list, blank=True, help_text="Each `Decision`, oldest first.")
    notified_at = models.DateTimeField(null=True, blank=True)
    created_at = models.DateTimeField(default=timezone.now)

    objects = FindingQuerySet.as_manager()

    class Meta:
        permissions = [("triage_finding", "Can triage findings")]
        indexes = [
            models.Index(fields=["stream", "pull", "branch"], name="finding_by_place"),
            # With all that lists need of the columns after `items`, which SQLite would else read through to reach them.
            models.Index(
                fields=["repository", "event", "triage", "stream", "first_run", "end_run"], name="finding_for_lists"
            ),
            models.Index(fields=["repository"], condition=models.Q(tied=False), name="finding_to_tie"),
        ]

    def __str__(self) -> str:
        return self.summary

    def get_absolute_url(self) -> str:
        return f"{self.repository.get_absolute_url()}findings/{self.pk}/"

    @property
    def state(self) -> str:
        """`open`, a triage decision while it lasts, or `closed`."""
        return "closed" if self.over else self.triage or "open"

    @property
    def title(self) -> str:
        return title_of(self.type, self.own_title)

    @property
    def names(self) -> list[str]:
        return list(dict.fromkeys(item["name"] for item in self.items))

    @property
    def cost(self) -> float | None:
        """What accepting it accepts: seconds a run, or a count."""
        if TYPES[self.type].counts and self.before is not None and self.after is not None:
            return self.after - self.before
        return self.seconds_lost

    @property
    def history(self) -> list[Decision]:
        return [Decision(**stored | {"at": datetime.fromisoformat(stored["at"])}) for stored in self.decisions]

    @property
    def decision(self) -> Decision | None:
        return self.history[-1] if self.decisions else None

    @property
    def triage_note(self) -> str:
        return self.decision.note if self.decision else ""

    def record(self, decision: Decision, cost: float | None = None) -> None:
        stored = vars(decision) | {"at": decision.at.isoformat(), "cost": self.cost if cost is None else cost}
        self.triage, self.decisions = decision.triage, [*self.decisions, stored]
        self.save(update_fields=["triage", "decisions"])

    def to_json(self) -> Json:
        return {
            "id": self.pk,
            "event": self.event or None,
            "state": self.state,
            "type": self.type,
            "title": self.title,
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
            "paid_share": self.paid_share,
            "summary": self.summary,
            "advice": self.advice,
            "flaky": self.flaky,
            "end_sha": self.end_run.sha if self.end_run else None,
            "triage": self.triage or None,
        }
