"""What a job's cache records say: which caches bear on compiling, whether they were there, and how often they hit."""

import re
from enum import StrEnum
from functools import lru_cache, partial

import numpy as np

from dashboard.analysis.model.history import History, JobFacts, Matrix
from dashboard.analysis.stats.robust import Floats, Mask
from ingest.schema.results import ACTIONS_CACHE, Cache

COLD_SHARE = 0.1  # of its calls: a job that the cache served no more than this ran cold
WARM_SHARE = 0.5  # and one that it served more than this ran warm, even if a restore missed
FULL_SHARE = 0.9  # of its size limit, to which ccache trims itself
ERROR_SHARE = 0.5  # errors of a cache's storage matter when they could account for this share of its misses
LEAST_CALLS = 5  # of one language, for its hit rate to mean something


class CacheState(StrEnum):
    COLD = "cold"
    PARTLY_CACHED = "partly cached"
    WARM = "warm"


_COMPILER = re.compile(
    r"inductor|ccache|triton|compil|bazel|rust-cache|v0-rust|go-build|deriveddata|buildx|\bxla\b|\btarget\b", re.I
)
_DEPENDENCIES = re.compile(
    r"(?<![a-z])(pip|pipenv|pipx|uv|poetry|pdm|conda|mamba|micromamba|v?env|virtualenv|npm|yarn|pnpm|node|apt|brew|gems?"
    r"|maven|nuget|pre-commit|mypy|setup-python|site-packages|huggingface|datasets?|playwright)(?![a-z])",
    re.I,
)
_FETCHING = re.compile(
    r"install|set ?-?up|depend|\bdeps\b|download|upload|restore|cache|checkout|fetch|container|\b(pip|uv|npm|conda)\b",
    re.I,
)


def is_compiler_cache(cache: Cache) -> bool:
    return cache.tool != ACTIONS_CACHE or _purpose(cache.key, cache.path, cache.action) == "compiler"


def is_dependency_cache(cache: Cache) -> bool:
    """Such as pip's: it can slow the step that installs, and nothing that compiles."""
    return cache.tool == ACTIONS_CACHE and _purpose(cache.key, cache.path, cache.action) == "dependencies"


@lru_cache(maxsize=4096)
def _purpose(*words: str | None) -> str | None:
    text = " ".join(filter(None, words))
    return "compiler" if _COMPILER.search(text) else "dependencies" if _DEPENDENCIES.search(text) else None


def related_caches(job: JobFacts) -> list[Cache]:
    """The compiler's caches. A cache of unknown purpose stands in when no restore is plainly the compiler's."""
    plain = [cache for cache in job.caches if is_compiler_cache(cache)]
    if any(cache.state for cache in plain):
        return plain
    return [cache for cache in job.caches if not is_dependency_cache(cache)]


def cache_state(job: JobFacts) -> CacheState | None:
    """The one rule for whether a job ran with its cache's help. None where nothing was recorded."""
    share = served_share(job)
    if share > WARM_SHARE:
        return CacheState.WARM
    if share <= COLD_SHARE or restore_missed(job):
        return CacheState.COLD
    if share > COLD_SHARE:
        return CacheState.PARTLY_CACHED
    return CacheState.WARM if was_restored(job) else None


def lookups(job: JobFacts) -> tuple[int, int]:
    """Hits and misses: the items' own where they have counters, else those of the job's compiler caches."""
    if job.cache_hits or job.cache_misses:
        return job.cache_hits or 0, job.cache_misses or 0
    return sum(cache.hits or 0 for cache in job.caches), sum(cache.misses or 0 for cache in job.caches)


def served_share(job: JobFacts) -> float:
    """Of the compiler's calls, the uncacheable ones included; NaN without any counted call."""
    hits, misses = lookups(job)
    calls = hits + misses + sum(cache.uncacheable or 0 for cache in job.caches)
    return hits / calls if calls else np.nan


def language_shares(history: History) -> dict[str, Matrix]:
    """Points × jobs: the hit rate of each language, in a job that compiles several."""
    mixed = [cache.languages or {} for job in history.all_jobs for cache in job.caches]
    names = sorted({name for languages in mixed if len(languages) > 1 for name in languages})
    return {name: history.job_table(partial(_language_share, name)) for name in names}


def _language_share(name: str, job: JobFacts) -> float | None:
    counts = [(cache.languages or {}).get(name, {}) for cache in job.caches]
    hits, misses = (sum(count.get(field, 0) for count in counts) for field in ("hits", "misses"))
    return hits / (hits + misses) if hits + misses >= LEAST_CALLS else None


def collapsed(usual: Floats | float, share: Floats | float) -> Mask:
    return np.asarray((usual > WARM_SHARE) & (share <= usual / 3))


def is_full(cache: Cache) -> bool:
    return bool(cache.cleanups or (cache.limit_bytes and (cache.used_bytes or 0) >= FULL_SHARE * cache.limit_bytes))


def is_refused(cache: Cache) -> bool:
    errors = max(cache.read_errors or 0, cache.write_errors or 0)
    return bool(cache.remote_error or (errors and errors >= ERROR_SHARE * (cache.misses or 0)))


def failed_to_save(cache: Cache) -> bool:
    """It is no failure if another job saved the same key first."""
    return cache.saved is False and "another job may be creating" not in (cache.why_not_saved or "")


def uncacheable_calls(job: JobFacts) -> float:
    counts = [cache.uncacheable for cache in job.caches if cache.uncacheable is not None]
    return sum(counts) if counts else np.nan


def restore_missed(job: JobFacts) -> bool:
    return any(cache.state == "miss" for cache in related_caches(job))


def was_restored(job: JobFacts) -> bool:
    return any(cache.state for cache in related_caches(job)) and not restore_missed(job)


def dependencies_missed(job: JobFacts) -> bool:
    return any(cache.state == "miss" and is_dependency_cache(cache) for cache in job.caches)


def fetching_steps(history: History) -> Mask:
    """The steps that download, restore or install. The network and the dependency caches set their pace."""
    steps = history.of_kind("step")
    steps[steps] = [_fetches(history.names[column]) for column in steps.nonzero()[0].tolist()]
    return steps


@lru_cache(maxsize=4096)
def _fetches(step: str) -> bool:
    return bool(_FETCHING.search(step))


def in_state(history: History, *states: CacheState) -> Mask:
    """Points × jobs."""
    if not history.has_cache_records:
        return np.zeros_like(history.has_job)
    mask: Mask = history.job_table(lambda job: cache_state(job) in states) == 1
    return mask
