"""Stores what GitHub says of pull requests, from a listing or a webhook."""

from django.db import transaction

from ingest.github.api.payloads import instant, title
from ingest.models import PullRequest, Repository
from ingest.schema.records import as_sha
from ingest.schema.results import Json
from ingest.signals import pulls_stored

_KEY = ("id", "repository", "number")


def store_pulls(repository: Repository, pulls: list[Json]) -> None:
    """An older account of a pull request never replaces a newer one."""
    rows = {pull["number"]: _as_row(repository, pull) for pull in pulls}
    with transaction.atomic():
        repository.lock()
        stored = dict(repository.pulls.filter(number__in=rows).values_list("number", "updated_at"))
        for number, updated_at in stored.items():
            if updated_at and (rows[number].updated_at or updated_at) < updated_at:
                del rows[number]
        PullRequest.objects.bulk_create(
            rows.values(),
            update_conflicts=True,
            unique_fields=["repository", "number"],
            update_fields=[field.name for field in PullRequest._meta.fields if field.name not in _KEY],
        )
        changed = {number for number, row in rows.items() if row.updated_at != stored.get(number)}
        current = {pull["number"]: pull for pull in pulls if pull["number"] in rows}
        pulls_stored.send(Repository, repository=repository, pulls=current, changed=changed)


def _as_row(repository: Repository, pull: Json) -> PullRequest:
    head, base = pull["head"], pull["base"]
    return PullRequest(
        repository=repository,
        number=pull["number"],
        title=title(pull.get("title")),
        open=pull["state"] == "open",
        head_sha=as_sha(head["sha"]),
        head_owner=title(head.get("label")).partition(":")[0][:100],  # the label outlives a deleted fork
        head_branch=title(head["ref"]),
        base_sha=as_sha(base["sha"]),
        base_branch=title(base["ref"]),
        created_at=instant(pull.get("created_at")),
        updated_at=instant(pull.get("updated_at")),
        closed_at=instant(pull.get("closed_at")),
    )
