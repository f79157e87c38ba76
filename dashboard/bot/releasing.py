"""A bot that is turned off takes back the checks that still block pull requests. It writes nothing else."""

from dashboard.bot.checks import Check, write_check
from dashboard.models import Publication
from ingest.github.api.client import connect
from ingest.github.api.credentials import has_credentials

TITLE = "The gate is off"


def release(publication: Publication) -> None:
    if publication.held_sha and has_credentials():
        with connect(publication.repository) as github:
            if not write_check(github, Check(publication.held_sha, "neutral", TITLE, None), f"{TITLE}."):
                return
        Publication.objects.filter(pk=publication.pk).update(held_sha="", check_digest="", waiting_sha="", running=[])
