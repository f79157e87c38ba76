from __future__ import annotations

from django.db import models
from django.db.models.functions import Cast
from django.utils import timezone

from ingest.models.repositories import Repository
from ingest.models.runs import Job
from ingest.models.work import Work

UPLOAD_WORK = "upload"


class UploadState(models.TextChoices):
    PENDING = "pending"
    STORED = "stored"
    REPLACED = "replaced"  # a later upload of the same job was read first
    REFUSED = "refused"  # none of its files could be read


class UploadQuerySet(models.QuerySet["Upload"]):
    def with_failure(self) -> UploadQuerySet:
        """Adds `failure`: the error of its work, if that was set aside."""
        key = Cast(models.OuterRef("pk"), models.CharField())
        set_aside = Work.objects.filter(kind=UPLOAD_WORK, key=key, failed=True)
        return self.annotate(failure=models.Subquery(set_aside.values("error")))


class Upload(models.Model):
    """One job's files, as a CI sent them. They wait in `UploadPart`s until a worker has read them."""

    repository = models.ForeignKey(Repository, models.CASCADE, related_name="uploads", db_index=False)
    options = models.JSONField(help_text="The job's identity, as for `ingest`.")
    job_key = models.CharField(max_length=64, help_text="Equal for uploads that replace each other.")
    files = models.JSONField(default=list)
    size_bytes = models.BigIntegerField()
    received_at = models.DateTimeField(default=timezone.now)
    state = models.CharField(max_length=10, choices=UploadState, default=UploadState.PENDING)
    finished_at = models.DateTimeField(null=True, blank=True)
    job = models.ForeignKey(Job, models.SET_NULL, null=True, blank=True, related_name="+")
    warnings = models.JSONField(default=list, blank=True)

    objects = UploadQuerySet.as_manager()

    class Meta:
        indexes = [
            models.Index(fields=["repository", "received_at"], name="upload_by_time"),
            models.Index(fields=["repository", "state"], name="upload_by_state"),
        ]

    def __str__(self) -> str:
        return f"{self.options['job']} at {self.options['sha'][:7]}"

    @property
    def status(self) -> str:
        """Its state, or `failed` while its work is set aside. Needs `with_failure` to tell."""
        set_aside = self.state == UploadState.PENDING and getattr(self, "failure", None) is not None
        return "failed" if set_aside else str(self.state)

    @property
    def error(self) -> str | None:
        if self.state == UploadState.REFUSED:
            return "Nothing could be read. The warnings name each file and its cause."
        return getattr(self, "failure", None) if self.status == "failed" else None


class UploadPart(models.Model):
    """A stretch of one file, compressed. The database holds it, since web and worker share no disk."""

    upload = models.ForeignKey(Upload, models.CASCADE, related_name="parts")
    file = models.IntegerField(help_text="Its position in the upload's files.")
    data = models.BinaryField()

    def __str__(self) -> str:
        return f"Part of file {self.file}"
