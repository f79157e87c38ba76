from django.db import models

from dashboard.models.long_json import LongJSONField
from dashboard.models.pins import Pin
from ingest.models import Repository, Run, Stream


class PullComparison(models.Model):
    """One stream's part of a pull request's report: its latest run against its baseline."""

    repository = models.ForeignKey(Repository, models.CASCADE, related_name="comparisons", db_index=False)
    pull = models.BigIntegerField()
    stream = models.ForeignKey(Stream, models.CASCADE, related_name="comparisons")
    head_run = models.ForeignKey(Run, models.CASCADE, related_name="+", help_text="Its latest attempt.")
    base_branch = models.CharField(max_length=300)
    parent_pull = models.BigIntegerField(null=True, blank=True, help_text="The pull request that it is stacked on.")
    base_stream = models.ForeignKey(
        Stream, models.SET_NULL, null=True, blank=True, related_name="+", help_text="Another job, standing in for it."
    )
    base_run = models.ForeignKey(
        Run, models.SET_NULL, null=True, blank=True, related_name="+", help_text="The last run of its base's history."
    )
    exact_base = models.BooleanField(default=False, help_text="That run built the very commit that it is based on.")
    pin = models.ForeignKey(Pin, models.SET_NULL, null=True, blank=True, related_name="+")
    pinned_run = models.ForeignKey(
        Run, models.SET_NULL, null=True, blank=True, related_name="+", help_text="This stream's run for the pin."
    )
    draft = models.BinaryField(null=True, help_text="What its stream's analysis found, as `findings.drafts` packs it.")
    weighed = models.BooleanField(default=True, help_text="The fields below are up to date with the run's drafts.")
    verdict = models.CharField(max_length=20, blank=True, help_text="Empty until this run is first weighed.")
    wall_before = models.FloatField(null=True, blank=True)
    wall_after = models.FloatField(null=True, blank=True)
    before = models.FloatField(default=0)
    after = models.FloatField(default=0)
    breakdown = models.JSONField(default=dict)
    findings = LongJSONField(
        default=list, help_text="Each as `Finding.to_json`, with `inherited` and its largest `items`."
    )
    deltas = models.JSONField(default=list, help_text="The largest `ItemChange`s.")
    notes = models.JSONField(default=list)
    doubts = models.JSONField(default=list, help_text="Why it cannot be called unchanged.")
    smallest_change = models.FloatField(null=True, blank=True, help_text="That one run can show; 0.2 is 20%.")
    past_runs = models.IntegerField(default=0, help_text="Of the base, judged the same way.")
    past_runs_flagged = models.IntegerField(default=0)
    reason = models.CharField(max_length=20, blank=True, help_text="For most of a change that is no one's fault.")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["repository", "pull", "stream"], name="comparison_key")]
        indexes = [models.Index(fields=["repository", "pull"], condition=models.Q(weighed=False), name="to_weigh")]

    def __str__(self) -> str:
        return f"#{self.pull}: {self.stream}"

    @property
    def baseline_stream_ids(self) -> list[int]:
        """Where its baseline's runs have their job: its own stream, or else the one that stands in."""
        return [self.stream_id, self.base_stream_id] if self.base_stream_id else [self.stream_id]

    @property
    def pin_is_newer(self) -> bool:
        """Its base is older than the pin, so it lacks what the base branch did between the two."""
        return bool(self.pinned_run and self.base_run and self.base_run.position < self.pinned_run.position)

    @property
    def baseline_run(self) -> Run | None:
        """The run that the figures are against."""
        return self.pinned_run or self.base_run
