"""What the Actions cache holds, and what has gone from it."""

from datetime import timedelta

from django.db import transaction
from django.utils import timezone

from ingest import limits
from ingest.github.api.client import PER_PAGE, Client
from ingest.github.api.errors import UNANSWERED, NotFoundError
from ingest.github.api.sessions import keep_etag, known_etag
from ingest.models import CacheEntry, CacheUsage, Repository
from ingest.schema.records import as_instant
from ingest.schema.results import Json
from ingest.schema.validation import clean_text

DEFAULT_LIMIT_GB = 10
LONG_LIST_PAUSE = timedelta(minutes=30)  # a busy cache changes all the time, and costs a request for each 100 entries

_PATH, _FIELD = "actions/caches", "actions_caches"


def read_caches(github: Client, *, thorough: bool) -> None:
    repository, now = github.repository, timezone.now()
    usage = CacheUsage.objects.filter(repository=repository)
    is_long = repository.cache_entries.filter(gone_since=None).count() > PER_PAGE
    if is_long and not thorough and usage.filter(read_at__gt=now - LONG_LIST_PAUSE).exists():
        return
    # In this order any save, restore or eviction changes the first page. It shifts too much to page through, though.
    try:
        recent = next(github.pages(_PATH, {"sort": "last_accessed_at"}, known_etag(repository, "caches")), None)
    except NotFoundError:  # an older Enterprise Server
        return
    if not recent:
        usage.update(read_at=now)
        return
    listed = (
        github.items(_PATH, _FIELD, sort="created_at", direction="asc") if recent.next_query else recent.body[_FIELD]
    )
    entries = {entry["id"]: _as_entry(repository, entry) for entry in listed}
    totals = {"used_bytes": sum(entry.size_bytes for entry in entries.values()), "limit_bytes": _limit_bytes(github)}
    with transaction.atomic():
        repository.cache_entries.filter(gone_since=None).update(gone_since=now)
        CacheEntry.objects.bulk_create(
            entries.values(),
            update_conflicts=True,
            unique_fields=["repository", "github_id"],
            update_fields=["last_accessed_at", "size_bytes", "gone_since"],
        )
        CacheUsage.objects.update_or_create(repository=repository, defaults=totals | {"read_at": now})
        keep_etag(repository, "caches", recent.etag)


def _as_entry(repository: Repository, entry: Json) -> CacheEntry:
    return CacheEntry(
        repository=repository,
        github_id=entry["id"],
        key=clean_text(entry["key"]),
        ref=clean_text(entry["ref"]),
        size_bytes=entry["size_in_bytes"],
        created_at=as_instant(entry["created_at"]),
        last_accessed_at=as_instant(entry.get("last_accessed_at") or entry["created_at"]),
    )


def _limit_bytes(github: Client) -> int:
    try:
        gigabytes = github.get("actions/cache/storage-limit").get("max_cache_size_gb")
    except UNANSWERED:  # 402 for an account that has no payment method, and so the default
        gigabytes = None
    return int((gigabytes or DEFAULT_LIMIT_GB) * limits.GIB)
