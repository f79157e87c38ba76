from __future__ import annotations

from typing import TYPE_CHECKING

from django.core.validators import MinValueValidator
from django.db import models
from django.utils import timezone

from dashboard.models.findings import Finding
from ingest.models import Repository, Run, Stream

if TYPE_CHECKING:
    from django.contrib.auth.models import User


class Progress(models.TextChoices):
    OPEN = "open"
    TAKEN = "taken"
    LAPSED = "lapsed", "Gone, with no sign that the advice was followed"


class Basis(models.TextChoices):
    MEASURED = "measured", "Measured"
    ESTIMATED = "estimated", "Estimated"
    AT_MOST = "at-most", "At most"


class Saving(models.Model):
    """One change that would make CI faster. The row outlives its evidence, to keep a dismissal and a promise."""

    repository = models.ForeignKey(Repository, models.CASCADE, related_name="savings")
    stream = models.ForeignKey(Stream, models.CASCADE, null=True, blank=True, related_name="savings")
    kind = models.CharField(max_length=30)
    subject = models.TextField(blank=True, help_text="Tells it from others of its kind and stream.")
    progress = models.CharField(max_length=10, choices=Progress, default=Progress.OPEN)

    title = models.TextField()
    evidence = models.TextField()
    advice = models.TextField()
    lines = models.TextField(blank=True)
    patch = models.TextField(blank=True, default="", help_text="To the workflow's file, for git apply.")
    basis = models.CharField(max_length=10, choices=Basis)
    finding = models.ForeignKey(Finding, models.SET_NULL, null=True, blank=True, related_name="+")
    facts = models.JSONField(default=dict, blank=True, help_text="What its kind keeps, such as the choices of shards.")

    seconds = models.FloatField(help_text="Off each run.")
    sums = models.JSONField(
        default=dict, blank=True, help_text="The terms of a run's figures, and the runs behind them."
    )
    since = models.DateTimeField(null=True, blank=True, help_text="Earlier runs of the job did not have the waste.")
    waiting_seconds = models.FloatField(default=0, help_text="Off the wait for a commit that it concerns.")
    weekly_waiting_seconds = models.FloatField(default=0)
    weekly_by_runner = models.JSONField(default=dict, blank=True, help_text="Seconds, by the runner's labels.")
    weekly = models.JSONField(default=dict, blank=True, help_text="The terms of a week's figures, and its minutes.")

    promised_seconds = models.FloatField()
    promised_from = models.FloatField(help_text="The figure of a run that the promise would lower.")
    promised_at = models.DateTimeField(help_text="The start of the latest run at that time.")
    saved_seconds = models.FloatField(null=True, blank=True)
    saved_runs = models.IntegerField(default=0, help_text="How many runs have shown the change.")
    taken_run = models.ForeignKey(
        Run, models.SET_NULL, null=True, blank=True, related_name="+", help_text="The first run that showed it."
    )

    dismissed_at = models.DateTimeField(null=True, blank=True)
    dismissed_by = models.CharField(max_length=150, blank=True)
    dismissal_note = models.TextField(blank=True)

    def __str__(self) -> str:
        return self.title

    def get_absolute_url(self) -> str:
        return f"{self.repository.get_absolute_url()}savings/#saving-{self.pk}"

    @property
    def state(self) -> str:
        return "dismissed" if self.dismissed_at and self.progress == Progress.OPEN else self.progress

    @property
    def weekly_runner_seconds(self) -> float:
        return float(sum(self.weekly_by_runner.values()))

    @property
    def after_seconds(self) -> float | None:
        return None if self.saved_seconds is None else self.promised_from - self.saved_seconds

    def dismiss(self, user: User, note: str) -> None:
        self.dismissed_at, self.dismissed_by, self.dismissal_note = timezone.now(), user.get_username(), note
        self.save(update_fields=["dismissed_at", "dismissed_by", "dismissal_note"])

    def restore(self) -> None:
        self.dismissed_at = None
        self.save(update_fields=["dismissed_at"])


class WaitSurvey(models.Model):
    """The runs that a repository's savings were priced on, and what people waited for in them."""

    repository = models.OneToOneField(Repository, models.CASCADE, related_name="+")
    since = models.DateTimeField(null=True, blank=True)
    until = models.DateTimeField(null=True, blank=True)
    waits = models.JSONField(default=list, blank=True, help_text="Time to green, on the branch and on pull requests.")
    last_jobs = models.JSONField(default=list, blank=True, help_text="The jobs that people wait for most.")
    unrecorded = models.BooleanField(
        default=False, help_text="A job has clang's traces, and no record of its includes."
    )

    def __str__(self) -> str:
        return f"Waiting in {self.repository}"


class RunnerPrice(models.Model):
    repository = models.ForeignKey(Repository, models.CASCADE, related_name="runner_prices")
    label = models.CharField(
        "runner label",
        max_length=300,
        help_text="As in runs-on, with commas between several. * stands for every other runner.",
    )
    price = models.DecimalField("price a minute", max_digits=12, decimal_places=5, validators=[MinValueValidator(0)])
    currency = models.CharField(max_length=10, default="USD")

    class Meta:
        ordering = ["label"]
        constraints = [models.UniqueConstraint(fields=["repository", "label"], name="price_of_runner")]

    def __str__(self) -> str:
        return self.label
