"""What a cache would spare a job that no run has shown with its help."""

import re

import numpy as np

from dashboard.analysis.detectors.builds.timelines import busy_time, compiled_units
from dashboard.analysis.detectors.caches.layers import has_layers, reinstalled_layers
from dashboard.analysis.model import cache_facts
from dashboard.analysis.model.history import History
from ingest.schema.kinds import Level

ASSUMED_HIT_SHARE = 0.8  # wherever it is used, the words say that it is an assumption
# Of an item's compile time. A torch.compile hit still pays for tracing: real suites saved 77% and 93%.
UNIT_HIT_SAVES, TEST_HIT_SAVES = 0.95, 0.85

_BUILDS = re.compile(r"build|compil|make\b|ninja|cargo|bazel|gradle", re.I)


def compile_wall(history: History, point: int, job: int) -> tuple[float, str]:
    """How much of a job's wall time goes on what a cache could serve. If only a step's time tells, also its name."""
    facts, own = history.points[point].jobs[job], history.job[point] == job
    seconds, limit = np.nan_to_num(history.cost()[point]), facts.seconds or np.inf
    if has_layers(facts) and (layers := np.flatnonzero(reinstalled_layers(history)[point] & own)).size:
        return min(float(seconds[layers].sum()), limit), ""
    if (units := np.flatnonzero(history.of_kind("unit") & own & (seconds > 0))).size:
        objects = compiled_units([history.names[column] for column in units.tolist()])
        units = units[objects] if objects.any() else units
        starts = history.number("start")[point, units]
        wall = float(seconds[units].sum()) if np.isnan(starts).any() else busy_time(starts, seconds[units])[0]
        return min(wall, limit), ""
    fine = history.at_level(Level.FINE) & own
    if compiling := float(np.nansum(history.number("compile_seconds")[point, fine])):
        return compiling * min(limit / max(float(seconds[fine].sum()), compiling), 1), ""  # tests may run side by side
    steps = np.flatnonzero(history.of_kind("step") & own & ~cache_facts.fetching_steps(history)).tolist()
    building = [column for column in steps if _BUILDS.search(history.names[column])]
    if not building and not fine.any() and any(map(cache_facts.is_compiler_cache, facts.caches)):
        building = steps
    longest = max(building, key=lambda column: float(seconds[column]), default=None)
    return (0.0, "") if longest is None else (float(seconds[longest]), history.names[longest])


def hit_saves(history: History, point: int) -> float:
    has_units = (history.of_kind("unit") & (history.job[point] >= 0)).any()
    return UNIT_HIT_SAVES if has_units else TEST_HIT_SAVES


def missed_share(history: History, point: int, job: int) -> float:
    """The share of that time which a cache that worked is assumed to serve, beyond what this one did."""
    facts = history.points[point].jobs[job]
    served = 0.0 if has_layers(facts) else float(np.nan_to_num(cache_facts.served_share(facts)))
    return max(ASSUMED_HIT_SHARE - served, 0) / max(1 - served, 1e-9)
