"""What one job measured, as plain values. Anything that was not measured is None, never 0."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, fields
from typing import Any

from ingest.schema.include_graph import IncludeGraph
from ingest.schema.metrics import METRICS

Json = dict[str, Any]

# Positions are stored on disk: only ever append.
OUTCOMES = ("passed", "failed", "error", "skipped", "xfailed", "xpassed", "timeout")

FAILING_OUTCOMES = ("failed", "error", "timeout")
CACHE_STATES = ("hit", "partial", "miss")
ACTIONS_CACHE = "actions/cache"
STEPS_FORMAT = "steps"  # the reader of steps from a log's timestamps


@dataclass(slots=True)
class Measurement:
    """One test, unit, model or step in one job.

    A job may have 300,000, so only the common metrics have a field. `figure` and `set_figure` reach any metric.
    `details` holds what is no number, such as `break_reasons`; `validation.DETAILS` lists its keys.
    """

    kind: str
    name: str
    outcome: str | None = None
    seconds: float | None = None
    compile_seconds: float | None = None
    cache_hits: int | None = None
    cache_misses: int | None = None
    graph_breaks: int | None = None
    recompiles: int | None = None
    start: float | None = None
    params: dict[str, str] | None = None
    details: Json | None = None
    rare: dict[str, float] | None = None  # the metrics that have no field

    def figure(self, name: str) -> float | None:
        if name in COMMON_METRICS:
            value: float | None = getattr(self, name)
            return value
        return self.rare.get(name) if self.rare else None

    def set_figure(self, name: str, value: float | None) -> None:
        if name in COMMON_METRICS:
            setattr(self, name, value)
        else:
            # A new dictionary, since copies of a measurement share the old one.
            figures = {**(self.rare or {}), name: value}
            self.rare = {key: figure for key in METRICS if (figure := figures.get(key)) is not None} or None

    def to_json(self) -> Json:
        """Spelt out, as a loop over the fields takes four times as long."""
        record: Json = {"kind": self.kind, "name": self.name}
        if self.outcome is not None:
            record["outcome"] = self.outcome
        if self.seconds is not None:
            record["seconds"] = self.seconds
        if self.compile_seconds is not None:
            record["compile_seconds"] = self.compile_seconds
        if self.cache_hits is not None:
            record["cache_hits"] = self.cache_hits
        if self.cache_misses is not None:
            record["cache_misses"] = self.cache_misses
        if self.graph_breaks is not None:
            record["graph_breaks"] = self.graph_breaks
        if self.recompiles is not None:
            record["recompiles"] = self.recompiles
        if self.start is not None:
            record["start"] = self.start
        if self.params is not None:
            record["params"] = self.params
        return record | (self.rare or {}) | (self.details or {}) if self.rare or self.details else record


COMMON_METRICS = frozenset(METRICS.keys() & {spec.name for spec in fields(Measurement)})


def metrics_to_read(measurements: Sequence[Measurement]) -> Collection[str]:
    """The common metrics that these may have. Most reports have times alone, and one pass shows it."""
    for m in measurements:
        if not m.compile_seconds is m.cache_hits is m.cache_misses is m.graph_breaks is m.recompiles is m.start is None:
            return COMMON_METRICS
    return ("seconds",)


@dataclass(slots=True)
class Cache:
    """One restore from the Actions cache, or one compiler cache's statistics."""

    tool: str
    state: str | None = None
    key: str | None = None
    restored_key: str | None = None
    bytes: int | None = None
    action: str | None = None  # the step that restored it, such as "actions/setup-python"
    path: str | None = None
    saved: bool | None = None  # False when a save was tried and failed
    saved_bytes: int | None = None
    error: str | None = None  # why the restore failed or, if it did not, why the save did
    save_error: str | None = None  # why the save failed, where the restore had too
    hits: int | None = None
    misses: int | None = None
    uncacheable: int | None = None
    uncacheable_reasons: dict[str, int] | None = None
    languages: dict[str, dict[str, int]] | None = None  # {"C/C++": {"hits": 3, "misses": 1}}
    read_errors: int | None = None  # lookups that failed or timed out, and so were compiled
    write_errors: int | None = None  # results that could not be stored
    remote_error: str | None = None  # what a remote cache answered, such as "403 Forbidden"
    used_bytes: int | None = None  # this and the next: of a compiler cache's folder, after the build
    limit_bytes: int | None = None
    cleanups: int | None = None  # how often it threw entries away to stay within that limit
    restore_keys: list[str] | None = None  # empty when the step gave none
    oversize_bytes: int | None = None  # of a save that was refused for its size
    job: str | None = None  # in a log of several

    @property
    def why_not_restored(self) -> str | None:
        return self.error if self.save_error or self.saved is not False else None

    @property
    def why_not_saved(self) -> str | None:
        return self.save_error or self.error if self.saved is False else None

    def fail_save(self, reason: str) -> None:
        self.error, self.save_error = (self.error, reason) if self.why_not_restored else (reason, None)
        self.saved, self.saved_bytes = False, None

    def plus(self, other: "Cache") -> "Cache":
        """The counts of both, and the later one's sizes and answer."""
        later = {name: value for name in _LATEST if (value := getattr(other, name)) is not None}
        return Cache(**_added(self.to_json(), other.to_json()) | later)

    def to_json(self) -> Json:
        return {spec.name: value for spec in fields(self) if (value := getattr(self, spec.name)) is not None}


_LATEST = ("used_bytes", "limit_bytes", "remote_error")


def _added(first: Any, second: Any) -> Any:
    if isinstance(first, dict):
        return second | {key: _added(value, second[key]) if key in second else value for key, value in first.items()}
    return first + second if isinstance(first, int) else first


@dataclass(slots=True)
class Results:
    measurements: list[Measurement] = field(default_factory=list)
    caches: list[Cache] = field(default_factory=list)
    environment: dict[str, str] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)
    formats: set[str] = field(default_factory=set)  # the readers that found something
    seconds: float | None = None  # the wall time that a log shows, which stands where the job's own is not given
    include_graph: IncludeGraph | None = None
    # What a job's log says about its run. Sync uses these; they are not stored.
    uploaded_artifacts: list[tuple[str, int | None]] = field(default_factory=list)  # name, id
    test_merge: tuple[str, str] | None = None  # head sha, base sha

    def to_json(self) -> Json:
        return {
            "measurements": [measurement.to_json() for measurement in self.measurements],
            "caches": [cache.to_json() for cache in self.caches],
            "environment": self.environment,
            "warnings": self.warnings,
            **({"include_graph": self.include_graph.to_json()} if self.include_graph else {}),
        }
