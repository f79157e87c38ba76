from __future__ import annotations

import hashlib
import secrets
from datetime import timedelta

from django.db import models
from django.utils import timezone

from ingest.models.repositories import Repository

_PREFIX = "cw_"
_HINT_CHARS = 9
_USE_NOTED_EVERY = timedelta(minutes=10)


def _digest(secret: str) -> str:
    """A fast hash is enough: the secret is 256 random bits, which no dictionary holds."""
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


class TokenQuerySet(models.QuerySet["Token"]):
    def opened_by(self, secret: str) -> Token | None:
        return self.filter(digest=_digest(secret), revoked_at=None).select_related("repository").first()

    def revoke(self) -> int:
        return self.filter(revoked_at=None).update(revoked_at=timezone.now())


class Token(models.Model):
    """Reads one repository through the API, and uploads to it. Only its hash is kept."""

    repository = models.ForeignKey(Repository, models.CASCADE, related_name="tokens")
    name = models.CharField(max_length=100, blank=True, help_text="Who uses it, such as Jenkins.")
    hint = models.CharField("starts with", max_length=_HINT_CHARS, editable=False)
    digest = models.CharField(max_length=64, unique=True, editable=False)
    created_at = models.DateTimeField(default=timezone.now, editable=False)
    last_used_at = models.DateTimeField(null=True, blank=True, editable=False)
    revoked_at = models.DateTimeField(null=True, blank=True, editable=False)

    objects = TokenQuerySet.as_manager()

    class Meta:
        verbose_name = "API token"

    def __str__(self) -> str:
        return f"{self.hint}… {self.name}".strip()

    def issue(self) -> str:
        """Saves the token and returns its secret, which can never be read again."""
        secret = _PREFIX + secrets.token_hex(32)
        self.hint, self.digest = secret[:_HINT_CHARS], _digest(secret)
        self.save()
        return secret

    def note_use(self) -> None:
        """Only now and then, so that reading does not queue behind the database's writers."""
        now = timezone.now()
        if self.last_used_at is None or now - self.last_used_at > _USE_NOTED_EVERY:
            Token.objects.filter(pk=self.pk).update(last_used_at=now)
