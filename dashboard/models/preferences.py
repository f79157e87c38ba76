from __future__ import annotations

from dataclasses import fields

from django.core.exceptions import ValidationError
from django.core.validators import MaxValueValidator, MinValueValidator, URLValidator
from django.db import models

from dashboard.analysis.model.context import Thresholds
from dashboard.reports.gates import Gate, as_budgets
from ingest.errors import InputError
from ingest.models import Repository


class BotMode(models.TextChoices):
    OFF = "off", "Off"
    CHANGES = "changes", "Only when something changed"
    ALWAYS = "always", "Always"


def _threshold(help_text: str, least: float = 0) -> models.FloatField[float | None, float | None]:
    return models.FloatField(null=True, blank=True, validators=[MinValueValidator(least)], help_text=help_text)


def _regression() -> list[str]:
    return ["regression"]


def _check_budgets(lines: str) -> None:
    try:
        as_budgets(lines)
    except InputError as error:
        raise ValidationError(str(error)) from None


class Preferences(models.Model):
    """A repository's choices. An empty threshold follows the default."""

    repository = models.OneToOneField(Repository, models.CASCADE, related_name="preferences")
    bot = models.CharField("comment on pull requests", max_length=10, choices=BotMode, default=BotMode.OFF)
    gating = models.BooleanField(default=False, help_text="Fail the check or status on what is chosen below.")
    fail_on = models.JSONField(default=_regression, blank=True, help_text="With none and no budget: a regression.")
    budgets = models.TextField(
        "time budgets",
        blank=True,
        validators=[_check_budgets],
        help_text="A line each: 20m for every job, or build *=1h30m. Of the lines that match a job, the last holds.",
    )
    alert_url = models.CharField(
        "alert webhook",
        max_length=1000,
        blank=True,
        validators=[URLValidator(["https", "http"])],
        help_text="A Slack-compatible address that gets each new finding on the default branch.",
    )
    min_runs = models.IntegerField(
        null=True,
        blank=True,
        validators=[MinValueValidator(2), MaxValueValidator(20)],
        help_text=f"Runs for which a change must hold. Default: {Thresholds.min_runs}.",
    )
    min_percent = _threshold(f"The smallest change, in percent. Default: {Thresholds.min_percent:g}.", 1)
    min_seconds = _threshold(f"The smallest change, in seconds. Default: {Thresholds.min_seconds:g}.", 0.001)
    cache_miss_seconds = _threshold(f"What a lost cache must cost. Default: {Thresholds.cache_miss_seconds:g}.")
    shard_ratio = _threshold(f"A slow shard's time over the mean. Default: {Thresholds.shard_ratio:g} times.", 1)
    shard_seconds = _threshold(f"The same in seconds. Default: {Thresholds.shard_seconds:g}.")
    bottleneck_percent = _threshold(
        f"How much a unit must hold up a build. Default: {Thresholds.bottleneck_percent:g}."
    )
    bottleneck_seconds = _threshold(f"The same in seconds. Default: {Thresholds.bottleneck_seconds:g}.")

    class Meta:
        verbose_name_plural = "preferences"

    def __str__(self) -> str:
        return f"Preferences of {self.repository}"

    @classmethod
    def of(cls, repository: Repository) -> Preferences:
        """The defaults, unsaved, until someone changes one."""
        return cls.objects.filter(repository=repository).first() or cls(repository=repository)

    def gate(self) -> Gate:
        chosen = Gate(tuple(self.fail_on), as_budgets(self.budgets))
        return (chosen or Gate(("regression",))) if self.gating else Gate()

    def thresholds(self) -> Thresholds:
        chosen = {spec.name: getattr(self, spec.name, None) for spec in fields(Thresholds)}
        return Thresholds(**{name: value for name, value in chosen.items() if value is not None})
