"""What sync remembers between tasks, and what an admin may tell it."""

import math
from datetime import datetime

from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models
from django.utils import timezone

from ingest import limits
from ingest.models.repositories import Repository

_PATTERNS = "One a line, with * and ?; a line that starts with ! leaves out. The last line that matches decides."
_BUILD_OUTPUTS = """
    *.whl *wheel *wheels wheel wheel-* wheels-* *-wheel-* *-wheels-* *wheelhouse* cibw-* *sdist* dist dist-* *-dist
    image image-* *-image *-images *docker-image* *.dockerbuild *.img *.iso *binary *binaries *installer*
    *.apk *.conda *.deb *.dmg *.exe *.jar *.msi *.rpm github-pages
"""
_TIMINGS = "*junit* *test-report* *test-result* *timing* *ninja* *trace*"
DEFAULT_ARTIFACTS = "\n".join(["*", *(f"!{name}" for name in _BUILD_OUTPUTS.split()), *_TIMINGS.split()])


class SyncFilters(models.Model):
    """A repository without a row has the defaults."""

    repository = models.OneToOneField(Repository, models.CASCADE, related_name="sync_filters")
    workflows = models.TextField(blank=True, help_text=f"Workflow names or file names; empty reads all. {_PATTERNS}")
    jobs = models.TextField(blank=True, help_text=f"Job names; empty reads all. {_PATTERNS}")
    artifacts = models.TextField(blank=True, default=DEFAULT_ARTIFACTS, help_text=f"Artifact names. {_PATTERNS}")
    max_artifact_mib = models.PositiveIntegerField(
        "largest artifact (MiB)",
        default=100,
        validators=[MinValueValidator(1), MaxValueValidator(limits.MAX_DOWNLOAD_BYTES // limits.MIB)],
        help_text="Larger ones are taken for build outputs, and are not downloaded.",
    )
    failure_messages = models.BooleanField(default=True, help_text="Store why a test failed. That may quote a secret.")

    class Meta:
        verbose_name = verbose_name_plural = "sync filters"

    def __str__(self) -> str:
        return f"Filters of {self.repository}"


class Quota(models.Model):
    """GitHub's rate limit for one token or App installation, as last reported."""

    account = models.CharField(max_length=100, unique=True)
    limit = models.IntegerField(null=True, blank=True)
    remaining = models.IntegerField(null=True, blank=True)
    resets_at = models.DateTimeField(null=True, blank=True)
    blocked_until = models.DateTimeField(null=True, blank=True, help_text="No request is sent before this.")
    read_at = models.DateTimeField(default=timezone.now)

    def __str__(self) -> str:
        return self.account

    @property
    def waiting_until(self) -> datetime | None:
        return self.blocked_until if self.blocked_until and self.blocked_until > timezone.now() else None

    def left_beyond(self, share: float) -> float:
        """The requests that remain this hour if this share of the limit is kept back. Infinite if that is unknown."""
        if not self.limit or not self.resets_at or self.resets_at <= timezone.now():
            return math.inf
        return (self.remaining or 0) - self.limit * share


class SyncState(models.Model):
    repository = models.OneToOneField(Repository, models.CASCADE, related_name="sync_state")
    wanted_since = models.DateTimeField(null=True, blank=True, help_text="How far back the backfill should go.")
    listed_since = models.DateTimeField(null=True, blank=True, help_text="How far back run pages have been laid out.")
    pulls_until = models.DateTimeField(null=True, blank=True, help_text="The latest pull request update seen.")
    plain_list_until = models.DateTimeField(
        null=True, blank=True, help_text="Runs created before this had ended when the unfiltered list was last read."
    )
    renamed_branches = models.JSONField(
        default=dict, blank=True, help_text="By former name: the new one, and when the rename was noticed."
    )
    polled_at = models.DateTimeField(null=True, blank=True)
    installation_id = models.BigIntegerField(null=True, blank=True)
    private_on_github = models.BooleanField(null=True, blank=True)
    quota = models.ForeignKey(Quota, models.SET_NULL, null=True, blank=True, related_name="+")
    warnings = models.JSONField(default=dict, blank=True, help_text="What sync does without, and why, by subject.")

    def __str__(self) -> str:
        return f"Sync of {self.repository}"


class ETag(models.Model):
    """Lets a request be conditional. It is saved only after the answer that it stands for has been stored."""

    repository = models.ForeignKey(Repository, models.CASCADE, related_name="etags", db_index=False)
    subject = models.CharField(max_length=320)
    value = models.TextField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["repository", "subject"], name="etag_subject")]

    def __str__(self) -> str:
        return self.subject


class RunPage(models.Model):
    """The newest 100 runs created from `oldest` to `newest`. Unlike a numbered page, it holds still as runs arrive."""

    repository = models.ForeignKey(Repository, models.CASCADE, related_name="run_pages")
    oldest = models.DateTimeField()
    newest = models.DateTimeField(null=True, blank=True, help_text="Empty for the page on which new runs appear.")
    rest_until = models.DateTimeField(null=True, blank=True, help_text="Other pages hold the runs up to this time.")
    etag = models.TextField(blank=True)
    backfill = models.BooleanField(default=False, help_text="What it lists next is history, not news.")
    unfinished = models.BooleanField(default=False, help_text="It lists a run that has not ended.")
    read_at = models.DateTimeField(null=True, blank=True)

    def __str__(self) -> str:
        return f"Runs of {self.repository} up to {self.newest or 'now'}"


class SeenRun(models.Model):
    """A workflow run with a finished attempt."""

    class State(models.TextChoices):
        PENDING = "pending"
        OUTLINED = "outlined", "its jobs' times are stored, and their logs and artifacts wait for quota"
        STORED = "stored"
        BARE = "bare", "stored without credentials, so without logs and artifacts"
        FILTERED = "filtered", "its workflow is left out"
        SKIPPED = "skipped", "none of its jobs ran"

    UNREAD = (State.PENDING, State.OUTLINED)

    repository = models.ForeignKey(Repository, models.CASCADE, related_name="seen_runs", db_index=False)
    github_id = models.BigIntegerField()
    attempt = models.IntegerField(help_text="The latest that has finished.")
    created_at = models.DateTimeField()
    facts = models.JSONField()
    state = models.CharField(max_length=10, choices=State, default=State.PENDING)
    live = models.BooleanField(default=False, help_text="News, as opposed to a backfill.")
    progress = models.JSONField(default=dict, help_text="The jobs read in full so far, each with its artifacts' ids.")
    requests = models.IntegerField(null=True, blank=True, help_text="What it takes to read, once its jobs are listed.")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["repository", "github_id"], name="seen_run_id")]
        indexes = [
            models.Index(fields=["repository", "state"], name="seen_run_state"),
            models.Index(fields=["repository", "created_at"], name="seen_run_time"),
        ]

    def __str__(self) -> str:
        return f"Run {self.github_id}"
