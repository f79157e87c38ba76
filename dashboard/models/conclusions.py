import math

from django.db import models

from dashboard.analysis.model.events import CacheOutcome
from ingest.models import Job, Stream


class JobConclusion(models.Model):
    """What the analysis concluded of one job, so that no page has to work it out again."""

    job = models.OneToOneField(Job, models.CASCADE, primary_key=True, related_name="concluded")
    speed = models.FloatField(null=True, blank=True, help_text="1.2 is a runner 20% slower than is typical.")
    cache = models.CharField(max_length=20, blank=True, choices=[(str(state), str(state)) for state in CacheOutcome])
    cache_seconds = models.FloatField(null=True, blank=True, help_text="What the cache saved; negative if it was lost.")
    cache_reason = models.JSONField(null=True, blank=True, help_text="Why it was lost, in the first job of a streak.")
    cold_build_seconds = models.FloatField(null=True, blank=True, help_text="Of every unit's latest real compile.")

    def __str__(self) -> str:
        return f"Of job {self.job_id}"


class ColdCosts(models.Model):
    """What each unit of a job costs to compile cold. It outlasts the windows in which the unit never compiles."""

    stream = models.ForeignKey(Stream, models.CASCADE, related_name="unit_costs", db_index=False)
    branch = models.CharField(max_length=300)
    steps = models.JSONField(default=dict, help_text="By item, its last few costs, as Unix time and seconds.")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["stream", "branch"], name="unit_costs_key")]
        verbose_name_plural = "unit costs"

    def __str__(self) -> str:
        return f"Of {self.stream} on {self.branch}"

    def at(self, instant: float = math.inf) -> dict[int, float]:
        """By item. One that is younger than that has its first cost."""
        return {
            int(item): steps[-1][1]
            if steps[-1][0] <= instant or len(steps) == 1  # as nearly all have
            else next((seconds for since, seconds in reversed(steps) if since <= instant), steps[0][1])
            for item, steps in self.steps.items()
        }
