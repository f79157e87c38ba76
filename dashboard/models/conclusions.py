from django.db import models

from dashboard.analysis.model.events import CacheOutcome
from ingest.models import Job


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
