"""What analysis knows beside the measurements: a repository's thresholds and its Actions cache."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime


@dataclass(frozen=True)
class Thresholds:
    """The defaults. An admin can change each for a repository."""

    min_runs: int = 3
    min_percent: float = 10.0
    min_seconds: float = 1.0
    cache_miss_seconds: float = 30.0
    shard_ratio: float = 1.3
    shard_seconds: float = 60.0
    bottleneck_percent: float = 10.0
    bottleneck_seconds: float = 10.0


@dataclass(frozen=True)
class StoredCache:
    """An entry that the Actions cache API has listed."""

    key: str
    ref: str
    size_bytes: int
    created: datetime
    last_accessed: datetime
    gone_since: datetime | None = None  # when a listing first lacked it


@dataclass(frozen=True)
class Context:
    thresholds: Thresholds = Thresholds()
    default_branch: str = "main"
    stored_caches: list[StoredCache] = field(default_factory=list)
    cache_used_bytes: int | None = None  # None when the cache API was never read
    cache_limit_bytes: int | None = None
    unit_costs: Mapping[int, float] = field(default_factory=dict)  # of the job at hand: by item, as last concluded
