"""What a job's cache records say: which caches bear on compiling, whether they were there, and how often they hit."""

import re
from functools import lru_cache

import numpy as np

from dashboard.analysis.model.history import History, JobFacts, Mask
from dashboard.analysis.stats.robust import Floats
from ingest.schema.results import ACTIONS_CACHE, Cache

LOST_HIT_RATE = 0.10
# Where wide rebuilds are routine, a low hit rate is just another of them.
LOST_HIT_RATE_AMID_REBUILDS = 0.01
WIDE_REBUILD_HIT_RATE = 0.5
ROUTINE_REBUILD_SHARE = 0.1

_COMPILER = re.compile(r"inductor|ccache|triton|compil|bazel|rust-cache|v0-rust|go-build|\bxla\b|\btarget\b", re.I)
_DEPENDENCIES = re.compile(
    r"(?<![a-z])(pip|pipenv|pipx|uv|poetry|pdm|conda|mamba|micromamba|v?env|virtualenv|npm|yarn|pnpm|node|apt|brew|gems?"
    r"|maven|nuget|pre-commit|mypy|setup-python|site-packages|huggingface|datasets?|playwright)(?![a-z])",
    re.I,
)
_SETUP_STEP = re.compile(r"install|set ?-?up|depend|\bdeps\b|download|restore|cache|\b(pip|uv|npm|conda)\b", re.I)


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


def hit_rate(job: JobFacts) -> float:
    """Over the job's compiler caches; NaN without any counted call."""
    hits = sum(cache.hits or 0 for cache in job.caches)
    calls = hits + sum(cache.misses or 0 for cache in job.caches)
    return hits / calls if calls else np.nan


def served_share(job: JobFacts) -> float:
    """The hit rate with uncacheable calls counted as misses."""
    calls = sum((cache.hits or 0) + (cache.misses or 0) for cache in job.caches)
    return hit_rate(job) * calls / (calls + np.nan_to_num(uncacheable_calls(job))) if calls else np.nan


def uncacheable_calls(job: JobFacts) -> float:
    counts = [cache.uncacheable for cache in job.caches if cache.uncacheable is not None]
    return sum(counts) if counts else np.nan


def restore_missed(job: JobFacts) -> bool:
    return any(cache.state == "miss" for cache in related_caches(job))


def was_restored(job: JobFacts) -> bool:
    return any(cache.state for cache in related_caches(job)) and not restore_missed(job)


def was_served(job: JobFacts) -> bool:
    return any(cache.state in ("hit", "partial") or cache.hits for cache in related_caches(job))


def dependencies_missed(job: JobFacts) -> bool:
    return any(cache.state == "miss" and is_dependency_cache(cache) for cache in job.caches)


def setup_steps(history: History) -> Mask:
    """The steps that a dependency cache can slow."""
    steps = history.of_kind("step")
    steps[steps] = [bool(_SETUP_STEP.search(history.names[column])) for column in np.flatnonzero(steps)]
    return steps


def lost_caches(history: History) -> Mask:
    """Points × jobs: the records say that the job had no compiler cache to speak of."""
    rates, missed = history.job_table(hit_rate), history.job_table(restore_missed) == 1
    limit = LOST_HIT_RATE_AMID_REBUILDS if _rebuilds_are_routine(rates[~missed]) else LOST_HIT_RATE
    lost: Mask = (rates <= limit) | (missed & ~(rates > WIDE_REBUILD_HIT_RATE))
    return lost


def _rebuilds_are_routine(rates: Floats) -> bool:
    wide = (rates > LOST_HIT_RATE) & (rates < WIDE_REBUILD_HIT_RATE)
    return bool(wide.sum() > ROUTINE_REBUILD_SHARE * (rates > LOST_HIT_RATE).sum())
