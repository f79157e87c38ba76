"""What GitHub says of two commits."""

import threading
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from urllib.parse import quote

from ingest.github.api.client import Client
from ingest.github.api.errors import UNANSWERED


@dataclass(frozen=True)
class Comparison:
    merge_base: str


def compare(github: Client, base: str, head: str) -> Comparison | None:
    """A push starts several workflows. They ask in turn, so that GitHub counts only the first."""
    with _turn(head), suppress(*UNANSWERED):
        found = github.rechecking().get(f"compare/{quote(base)}...{head}", per_page=1)
        return Comparison(found["merge_base_commit"]["sha"])
    return None


@lru_cache(256)
def _turn(sha: str) -> threading.Lock:
    return threading.Lock()
