from django.db import models

from ingest.models import Repository


class Publication(models.Model):
    """What the bot last wrote for a pull request, so that an unchanged report costs no request."""

    repository = models.ForeignKey(Repository, models.CASCADE, related_name="publications", db_index=False)
    pull = models.BigIntegerField()
    comment_digest = models.CharField(max_length=64, blank=True)
    check_digest = models.CharField(max_length=64, blank=True)
    held_sha = models.CharField(max_length=64, blank=True, help_text="A commit whose check may fail or be pending.")
    author = models.CharField(max_length=100, blank=True, help_text="The login that GitHub gave its comment.")
    page_url = models.TextField(blank=True, help_text="Where its page was uploaded, if no server shows it.")
    waiting_sha = models.CharField(max_length=64, blank=True, help_text="A commit with results still to come.")
    running = models.JSONField(default=list, blank=True, help_text="The jobs that it waits for.")
    label_at = models.DateTimeField(null=True, blank=True, help_text="When the accepting label was set, if it is on.")
    label_by = models.CharField(max_length=100, blank=True, default="", help_text="Who set it, as GitHub's login.")
    label_sha = models.CharField(max_length=64, blank=True, default="", help_text="The commit whose cost it accepts.")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["repository", "pull"], name="publication_key")]

    def __str__(self) -> str:
        return f"Report on #{self.pull}"


class QueuePass(models.Model):
    """A merge queue's commit that has the bot's check."""

    repository = models.ForeignKey(Repository, models.CASCADE, related_name="queue_passes", db_index=False)
    sha = models.CharField(max_length=64)
    written_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["repository", "sha"], name="queue_pass_key")]

    def __str__(self) -> str:
        return self.sha[:7]


class MissingPermission(models.Model):
    """GitHub refused a write of the bot's. The row goes once such a write succeeds."""

    repository = models.ForeignKey(Repository, models.CASCADE, related_name="missing_permissions", db_index=False)
    name = models.CharField(max_length=40, help_text="As GitHub's settings call it.")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["repository", "name"], name="missing_permission_key")]

    def __str__(self) -> str:
        return self.name
