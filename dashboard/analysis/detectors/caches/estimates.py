"""What a cache would spare a job that no run has shown with its help."""

import re
from typing import NamedTuple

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


class Estimate(NamedTuple):
    compiling: float  # seconds, summed over the shards
    step: str  # whose time that is, if nothing finer was measured
    served: float  # the share of the calls that hit as it is
    saves: float  # the share of its time that a hit spares

    def gained(self, hit_share: float = ASSUMED_HIT_SHARE) -> float:
        """The share of today's misses that would hit."""
        return max(hit_share - self.served, 0) / max(1 - self.served, 1e-9)

    @property
    def seconds(self) -> float:
        return self.compiling * self.gained() * self.saves


def estimate(history: History, point: int, jobs: list[int]) -> Estimate:
    walls, facts = [compile_wall(history, point, job) for job in jobs], history.points[point].jobs[jobs[0]]
    served = 0.0 if has_layers(facts) else float(np.nan_to_num(cache_facts.served_share(facts)))
    return Estimate(sum(wall for wall, _ in walls), walls[0][1], served, hit_saves(history, point))
