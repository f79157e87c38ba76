"""The GitHub App that a superuser made here, and the accounts that have installed an App."""

from django.db import models


class GitHubApp(models.Model):
    """There is at most one."""

    slug = models.CharField(max_length=100)
    html_url = models.URLField(max_length=500)
    sealed = models.TextField(editable=False, help_text="Its ids and secrets, encrypted with the server's secret key.")

    class Meta:
        verbose_name = "GitHub App"

    def __str__(self) -> str:
        return self.slug


class Installation(models.Model):
    """An account that has installed the App. The id is GitHub's, and no other account can ever have it."""

    id = models.BigIntegerField(primary_key=True)
    account = models.CharField(max_length=100)
    allowed = models.BooleanField(default=False, help_text="Track the repositories that it gives to the App.")

    class Meta:
        verbose_name = "App installation"

    def __str__(self) -> str:
        return self.account
