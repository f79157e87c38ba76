"""Docker layers that install dependencies. No edit to the sources should make them run again."""

import re

import numpy as np

from dashboard.analysis.model.changed_files import changed_in
from dashboard.analysis.model.history import History, JobFacts
from dashboard.analysis.stats.robust import Mask

_INSTALLS = re.compile(
    r"\bRUN .*\b(apt(-get)? .*install|apk .*add|(dnf|yum|conda|mamba|poetry|bundle|yarn|pnpm|npm) install|npm ci"
    r"|pip3? install (.* )?(-r|[a-z])|uv sync|conda env|go mod download|cargo (fetch|chef cook))"
)


def has_layers(job: JobFacts) -> bool:
    return any(cache.tool == "buildx" for cache in job.caches)


def reinstalled_layers(history: History) -> Mask:
    """Points × items: those that were built again, though no Dockerfile or list of dependencies changed. Where the
    changed files are unknown, only if that happens in most runs."""
    if not any(map(has_layers, history.all_jobs)):
        return np.zeros((len(history.points), 0), np.bool_)
    installing = np.array([bool(_INSTALLS.search(name)) for name in history.names], np.bool_)
    missed: Mask = (history.number("cache_misses") > 0) & installing
    mostly = 2 * missed.sum(axis=0) > history.present().sum(axis=0)
    for row, point in enumerate(history.points):
        changed = changed_in([point])
        missed[row] &= not (changed.surroundings or changed.of_the_build) if changed else mostly
    return missed
