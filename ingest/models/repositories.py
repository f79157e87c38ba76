from __future__ import annotations

import uuid
from typing import TYPE_CHECKING

from django.core.validators import RegexValidator
from django.db import models
from django.db.models.functions import Lower

from ingest.errors import InputError
from ingest.schema.records import REPOSITORY_NAME, as_repository_name

if TYPE_CHECKING:
    from django.contrib.auth.base_user import AbstractBaseUser
    from django.contrib.auth.models import AnonymousUser


class RepositoryQuerySet(models.QuerySet["Repository"]):
    def visible_to(self, user: AbstractBaseUser | AnonymousUser) -> RepositoryQuerySet:
        if not user.is_authenticated or not user.is_active:
            return self.filter(private=False)
        if getattr(user, "is_superuser", False):
            return self.all()
        granted = Repository.groups.through.objects.filter(group__user=user.pk).values("repository_id")
        by_github = models.Q(github_readers=True, github_id__in=list(getattr(user, "github_access", ())))
        return self.filter(models.Q(private=False) | models.Q(pk__in=granted) | by_github)

    def written_by(self, user: AbstractBaseUser | AnonymousUser) -> RepositoryQuerySet:
        """`github_access` says, by GitHub's id, whether someone who signed in there may write as well as read."""
        ids = [github_id for github_id, writes in getattr(user, "github_access", {}).items() if writes]
        return self.filter(github_readers=True, github_id__in=ids)

    def called(self, name: str) -> RepositoryQuerySet:
        """At most one: it has that name now, or had it and no other has taken it since."""
        taken = models.Exists(Repository.objects.filter(name__iexact=name))
        former = FormerName.objects.filter(~taken, name=name.lower()).values("repository")
        return self.filter(models.Q(name__iexact=name) | models.Q(pk__in=former))

    def one_called(self, name: str) -> Repository | None:
        """Its present name is tried first, which takes a far simpler query."""
        return next(iter(self.filter(name=name).order_by()), None) or self.called(name).first()

    def is_kept_from(self, user: AbstractBaseUser | AnonymousUser, name: str) -> bool:
        """Whether the name leads to one that this user may not see, and so may neither sync nor take the name of."""
        return self.called(name).exists() and not self.visible_to(user).called(name).exists()

    def named(self, name: str) -> Repository:
        if repository := self.one_called(as_repository_name(name)):
            return repository
        raise InputError(f"{name} is not known here. Add it with `sync`, `ingest` or `load`.")

    def ensure(self, name: str) -> Repository:
        """A repository first seen here is private until GitHub or an admin says otherwise."""
        return self.one_called(as_repository_name(name)) or self.with_name(name)

    def with_name(self, name: str, **if_new: object) -> Repository:
        """Makes it if need be. Former names do not count."""
        name = as_repository_name(name)
        return self.get_or_create(name__iexact=name, defaults={"name": name, **if_new})[0]


class Repository(models.Model):
    name = models.CharField(
        max_length=200, validators=[RegexValidator(REPOSITORY_NAME, "Write it as OWNER/REPO.")], help_text="OWNER/REPO"
    )
    uid = models.UUIDField(default=uuid.uuid4, editable=False)
    github_id = models.BigIntegerField(null=True, blank=True, unique=True, editable=False)
    html_url = models.URLField(max_length=500, blank=True, editable=False)
    default_branch = models.CharField(max_length=300, default="main")
    private = models.BooleanField(default=True, help_text="Visible only to superusers and to those named below.")
    hidden_by_sync = models.BooleanField(
        default=False, editable=False, help_text="No one chose that it is private, so sync may make it public."
    )
    github_readers = models.BooleanField(
        "follow access on GitHub",
        default=False,
        help_text="Whoever may read it on GitHub can sign in and read it here. Whoever may write can triage and pin.",
    )
    groups = models.ManyToManyField("auth.Group", blank=True, related_name="repositories")
    tracked = models.BooleanField(default=False, help_text="Sync it from GitHub. Off for one that only gets uploads.")
    simulated = models.BooleanField(default=False, editable=False)
    created_at = models.DateTimeField(auto_now_add=True)

    objects = RepositoryQuerySet.as_manager()

    class Meta:
        ordering = ["name"]
        verbose_name_plural = "repositories"
        constraints = [
            models.UniqueConstraint(
                Lower("name"), name="repository_name", violation_error_message="That repository is already here."
            )
        ]

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return f"/r/{self.name}/"

    def commit_url(self, sha: str) -> str:
        return f"{self.html_url}/commit/{sha}" if self.html_url else ""

    def pull_url(self, number: int) -> str:
        return f"{self.html_url}/pull/{number}" if self.html_url else ""

    def choose_privacy(self, *, private: bool) -> None:
        """A person's choice. Neither sync nor access on GitHub overrules `private=True`."""
        self.private, self.hidden_by_sync = private, False
        self.github_readers &= not private
        self.save(update_fields=["private", "hidden_by_sync", "github_readers"])

    @property
    def is_left_to_sync(self) -> bool:
        """Whether it is private only because sync made it so: no one has saved it as private, or given it a group."""
        return self.hidden_by_sync and not self.groups.exists()

    def keep_name(self, former: str) -> None:
        """Links, uploads and commands that use this name go on reaching it."""
        if former.lower() != self.name.lower():
            FormerName.objects.update_or_create(name=former.lower(), defaults={"repository": self})

    def lock(self) -> None:
        """Makes this repository's other writers wait until the current transaction ends."""
        Repository.objects.select_for_update(no_key=True).values("pk").get(pk=self.pk)


class FormerName(models.Model):
    repository = models.ForeignKey(Repository, models.CASCADE, related_name="former_names")
    name = models.CharField(max_length=200, unique=True, help_text="In lower case.")

    def __str__(self) -> str:
        return self.name


class Commit(models.Model):
    repository = models.ForeignKey(Repository, models.CASCADE, related_name="commits", db_index=False)
    sha = models.CharField(max_length=64)
    parents = models.JSONField(default=list, blank=True)
    first_parent = models.CharField(max_length=64, blank=True, editable=False)
    message = models.CharField(max_length=300, blank=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["repository", "sha"], name="commit_sha")]
        indexes = [models.Index(fields=["repository", "first_parent"], name="commit_by_parent")]

    def __str__(self) -> str:
        return self.sha[:7]


class PullRequest(models.Model):
    """What GitHub says of a pull request. Runs name theirs by number, so one may have runs and no row here."""

    repository = models.ForeignKey(Repository, models.CASCADE, related_name="pulls", db_index=False)
    number = models.BigIntegerField()
    title = models.CharField(max_length=300, blank=True)
    open = models.BooleanField(default=True)
    head_sha = models.CharField(max_length=64, blank=True)
    head_owner = models.CharField(max_length=100, blank=True)
    head_branch = models.CharField(max_length=300, blank=True)
    base_sha = models.CharField(max_length=64, blank=True)
    base_branch = models.CharField(max_length=300, blank=True)
    created_at = models.DateTimeField(null=True, blank=True)
    updated_at = models.DateTimeField(null=True, blank=True)
    closed_at = models.DateTimeField(null=True, blank=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["repository", "number"], name="pull_number")]

    def __str__(self) -> str:
        return f"#{self.number} {self.title}".strip()
