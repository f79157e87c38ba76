"""Takes back the checks that still block pull requests, once no gate is left to lift them."""

from dashboard.bot.checks import Check, send_check, write_check
from dashboard.models import Publication
from ingest.github.api.client import Client, connect
from ingest.github.api.credentials import has_credentials
from ingest.models import Repository, Work

TITLE = "The gate is off"


def release(publication: Publication) -> None:
    if publication.held_sha and has_credentials():
        with connect(publication.repository) as github:
            if not write_check(github, Check(publication.held_sha, "neutral", TITLE, None), f"{TITLE}."):
                return
        Publication.objects.filter(pk=publication.pk).update(held_sha="", check_digest="", waiting_sha="", running=[])


def release_deleted(work: Work) -> None:
    """The work's payload is all that is left of the repository."""
    github = Client(Repository(name=work.payload["name"], github_id=work.payload["github_id"]))
    send_check(github, Check(work.payload["sha"], "neutral", TITLE, None), f"{TITLE}.")
