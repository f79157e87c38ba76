from django.db import models

from ingest.models import Job


class RunnerSpeed(models.Model):
    """What analysis found from all of a job's items, for the pages that read only a few of them."""

    job = models.OneToOneField(Job, models.CASCADE, primary_key=True, related_name="runner_speed")
    factor = models.FloatField(help_text="1.2 is a runner 20% slower than is typical.")

    def __str__(self) -> str:
        return f"{self.factor:.2f}"
