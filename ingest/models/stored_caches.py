"""What the Actions cache API lists."""

from django.db import models

from ingest.models.repositories import Repository


class CacheEntry(models.Model):
    repository = models.ForeignKey(Repository, models.CASCADE, related_name="cache_entries", db_index=False)
    github_id = models.BigIntegerField()
    key = models.TextField()
    ref = models.TextField()
    size_bytes = models.BigIntegerField()
    created_at = models.DateTimeField()
    last_accessed_at = models.DateTimeField()
    gone_since = models.DateTimeField(null=True, blank=True, help_text="When a listing first lacked it.")

    class Meta:
        verbose_name_plural = "cache entries"
        constraints = [models.UniqueConstraint(fields=["repository", "github_id"], name="cache_entry_id")]

    def __str__(self) -> str:
        return self.key


class CacheUsage(models.Model):
    repository = models.OneToOneField(Repository, models.CASCADE, related_name="cache_usage")
    used_bytes = models.BigIntegerField()
    limit_bytes = models.BigIntegerField()
    read_at = models.DateTimeField()

    def __str__(self) -> str:
        return f"Actions cache of {self.repository}"
