from __future__ import annotations

from datetime import datetime, timedelta
from functools import cached_property

from django.db import models

from ingest.models.repositories import Repository
from ingest.models.workflows import WorkflowSource
from ingest.schema.results import Cache, Json

RUN_ORDER = ("position", "number", "key", "attempt")
NEWEST_FIRST = tuple(f"-{name}" for name in RUN_ORDER)


class Role(models.TextChoices):
    HISTORY = "history", "part of its branch's history"
    PULL = "pull", "a pull request's"
    OTHER = "other", "shown, but never judged"


class Stream(models.Model):
    """One job's history: its shards joined and its renames followed. `ingest.arrange` derives it from job names."""

    repository = models.ForeignKey(Repository, models.CASCADE, related_name="streams")
    workflow = models.CharField(max_length=300, blank=True, editable=False)
    name = models.CharField(max_length=300, editable=False)
    sharded = models.BooleanField(default=False, editable=False)
    counterpart = models.ForeignKey(
        "self",
        models.SET_NULL,
        null=True,
        blank=True,
        related_name="+",
        help_text="For a job that runs only on pull requests: the job on the base branch to compare it with.",
    )
    frozen_before = models.DateTimeField(
        null=True, blank=True, editable=False, help_text="Older runs were thinned, so their findings are final."
    )

    class Meta:
        ordering = ["workflow", "name"]

    def __str__(self) -> str:
        return f"{self.workflow} / {self.name}" if self.workflow else self.name


class JobName(models.Model):
    """A job's name as CI gave it, but for the run's own ids, with the evidence that places it in a stream."""

    repository = models.ForeignKey(Repository, models.CASCADE, related_name="job_names", db_index=False)
    workflow = models.CharField(max_length=300, blank=True)
    name = models.CharField(max_length=300)
    stream = models.ForeignKey(Stream, models.CASCADE, related_name="job_names")
    shard = models.IntegerField(null=True, blank=True)
    first_seen = models.DateTimeField(null=True, blank=True, help_text="On the default branch.")
    last_seen = models.DateTimeField(null=True, blank=True, help_text="On the default branch.")
    signature = models.JSONField(default=list, help_text="A sample of the items of its latest job.")
    signed_at = models.DateTimeField(null=True, blank=True)
    grouped = models.BooleanField(default=False, help_text="Nothing that could change its stream has happened since.")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["repository", "workflow", "name"], name="job_name")]

    def __str__(self) -> str:
        return self.name


class Run(models.Model):
    """A workflow run, with a row for each of its attempts. The rows share its `key`."""

    repository = models.ForeignKey(Repository, models.CASCADE, related_name="runs", db_index=False)
    workflow = models.CharField(max_length=300, blank=True)
    key = models.CharField(max_length=120, help_text="Its number; without one, what stands in.")
    number = models.BigIntegerField(null=True, blank=True)
    attempt = models.IntegerField(default=1)
    event = models.CharField(max_length=60)
    branch = models.CharField(max_length=300)
    sha = models.CharField(max_length=64)
    pull = models.BigIntegerField(null=True, blank=True)
    base_sha = models.CharField(max_length=64, blank=True)
    base_branch = models.CharField(max_length=300, blank=True)
    fork = models.BooleanField(default=False)
    message = models.CharField(max_length=300, blank=True, help_text="Its commit's, if handed in.")
    changed_files = models.JSONField(null=True, blank=True, help_text="By the push or pull request; empty if unknown.")
    workflow_source = models.ForeignKey(WorkflowSource, models.SET_NULL, null=True, blank=True, related_name="+")
    role = models.CharField(max_length=10, choices=Role)
    from_github = models.BooleanField(default=False)
    started = models.DateTimeField(help_text="When this attempt's first job started.")
    first_started = models.DateTimeField(help_text="The same for the first attempt.")
    position = models.DateTimeField(help_text="Sorts runs: the first start, or later if an ancestor ran later.")
    placed = models.BooleanField(default=False, editable=False, help_text="Its position has been set by ancestry.")
    warnings = models.JSONField(default=list, blank=True, help_text="Faults that belong to no one job.")
    skipped = models.JSONField(default=list, blank=True, help_text="What filters left out: kind, name and reason.")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["repository", "key", "workflow", "attempt"], name="run_key")]
        indexes = [
            models.Index(fields=["repository", "branch", "position"], name="run_by_branch"),
            models.Index(fields=["repository", "position"], name="run_by_position"),
            models.Index(fields=["repository", "pull"], name="run_by_pull"),
            models.Index(fields=["repository", "sha"], name="run_by_sha"),
            models.Index(fields=["repository"], condition=models.Q(placed=False), name="run_to_place"),
        ]

    def __str__(self) -> str:
        again = f" (attempt {self.attempt})" if self.attempt > 1 else ""
        return f"{self.workflow or 'Run'} at {self.sha[:7]}{again}"

    @property
    def github_url(self) -> str:
        if not self.from_github or not self.repository.html_url:
            return ""
        return f"{self.repository.html_url}/actions/runs/{self.number}/attempts/{self.attempt}"


class Job(models.Model):
    """Its measurements are in `Block`s; the totals here let pages draw trends without reading those."""

    run = models.ForeignKey(Run, models.CASCADE, related_name="jobs", db_index=False)
    job_name = models.ForeignKey(JobName, models.CASCADE, related_name="jobs", db_index=False)
    given_name = models.CharField(max_length=300, blank=True, help_text="Where it holds the run's commit or number.")
    github_id = models.BigIntegerField(default=0, help_text="Separates namesakes; 0 when unknown.")
    started = models.DateTimeField()
    seconds = models.FloatField(null=True, blank=True)
    queued_seconds = models.FloatField(null=True, blank=True)
    conclusion = models.CharField(max_length=60, blank=True)
    runner = models.CharField(max_length=300, blank=True)
    url = models.CharField(max_length=1000, blank=True, help_text="Its page in its CI, if handed in.")
    parts = models.JSONField(default=dict, help_text="Caches, environment, warnings and formats, by source.")
    counts = models.JSONField(default=dict, help_text="Measurements by kind.")
    item_seconds = models.FloatField(null=True, blank=True, help_text="Steps count only where there is nothing finer.")
    compile_seconds = models.FloatField(null=True, blank=True)
    cache_hits = models.BigIntegerField(null=True, blank=True)
    cache_misses = models.BigIntegerField(null=True, blank=True)
    cache_uncacheable = models.BigIntegerField(null=True, blank=True)
    failures = models.IntegerField(default=0)
    stored_at = models.DateTimeField(auto_now=True, help_text="Retention counts from here, not from its start.")
    thinned = models.BooleanField(default=False, help_text="Retention removed its measurements.")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["run", "job_name", "github_id"], name="job_key")]
        indexes = [models.Index(fields=["job_name", "started"], name="job_by_name")]

    def __str__(self) -> str:
        return self.name

    @property
    def name(self) -> str:
        return self.given_name or self.job_name.name

    @property
    def ended(self) -> datetime:
        return self.started + timedelta(seconds=self.seconds or 0)

    @cached_property
    def caches(self) -> list[Cache]:
        """A cache that both an upload and the log report counts once."""
        merged: list[Json] = []
        for part in self._parts():
            known = {(cache["tool"], cache.get("key")) for cache in merged}
            merged += [cache for cache in part.get("caches", []) if (cache["tool"], cache.get("key")) not in known]
        return [Cache(**cache) for cache in merged]

    @property
    def environment(self) -> dict[str, str]:
        merged = {key: value for part in self._parts()[::-1] for key, value in part.get("environment", {}).items()}
        return dict(sorted(merged.items()))

    @property
    def warnings(self) -> list[str]:
        return [warning for part in self._parts() for warning in part.get("warnings", [])]

    @property
    def formats(self) -> list[str]:
        return sorted({name for part in self._parts() for name in part.get("formats", [])})

    @property
    def github_url(self) -> str:
        if not self.github_id or not self.run.github_url:
            return ""
        return f"{self.run.repository.html_url}/actions/runs/{self.run.number}/job/{self.github_id}"

    def _parts(self) -> list[Json]:
        """What was handed in directly comes first, and wins over what was read from GitHub."""
        return [self.parts[source] for source in sorted(self.parts)]


class Change(models.Model):
    """A note that analysis lags. It is written with the data, and deleted once that data has been judged."""

    job_name = models.ForeignKey(JobName, models.CASCADE, related_name="changes")
    branch = models.CharField(max_length=300, blank=True, help_text="With no pull request either: everything.")
    pull = models.BigIntegerField(null=True, blank=True)
    since = models.DateTimeField(null=True, blank=True, help_text="The earliest position affected; empty for all.")
    live = models.BooleanField(default=False, help_text="News, as opposed to a backfill.")

    def __str__(self) -> str:
        return f"Change to {self.job_name}"
