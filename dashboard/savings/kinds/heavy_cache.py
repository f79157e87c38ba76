"""An Actions cache that takes long to restore and save: it has grown for no gain, or costs more than it saves."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from statistics import median

import numpy as np

from dashboard.facts.snapshots import Snapshot
from dashboard.models import Basis, Saving
from dashboard.savings.leads import Lead
from dashboard.savings.recent import RECENT_RUNS, RecentRuns, mean_wall, wall
from dashboard.savings.sums import Sum
from dashboard.units import counted, duration, size
from ingest.limits import MIB
from ingest.models import Job
from ingest.schema.results import ACTIONS_CACHE, Cache

HEAVY_BYTES = 200 * MIB
GROWTH = 2.0
LATEST_RUNS = 3
EARLIER_RUNS, SAMPLED_RUNS = 300, 40

_CACHE_STEP = re.compile(r"\bcach(e|ing)\b|ccache-action", re.I)
_MOVES_IT = re.compile(r"restore|save", re.I)
_TRIM_CCACHE = """\
- name: Drop what this build did not use
  # Put it after the build. ccache keeps what it read or wrote in this time.
  run: ccache --evict-older-than {seconds}s"""
_START_AFRESH = """\
- id: week
  run: echo "number=$(date +%G-%V)" >> "$GITHUB_OUTPUT"
# In the cache step, start both key and restore-keys with ${{ steps.week.outputs.number }}-"""


@dataclass(frozen=True)
class _Use:
    run: Snapshot
    restored_bytes: int
    moving: float  # the seconds of restoring and saving

    @property
    def rest(self) -> float:
        return wall(self.run) - self.moving


def find(job: RecentRuns) -> Iterator[Lead]:
    if _restored_bytes(job.runs[-1]) < HEAVY_BYTES or not job.measures("step"):
        return
    uses = _read_uses(job)
    warm = [use for use in uses if use.restored_bytes]
    now, earlier = warm[-LATEST_RUNS:], sorted(warm[:-LATEST_RUNS], key=lambda use: use.restored_bytes)[:LATEST_RUNS]
    if len(now) < LATEST_RUNS:
        return
    heavy, moving, rest = _medians(now)
    evidence = f"It restores {size(heavy)} in each run."
    by_trimming = by_dropping = None
    cost = Sum.of(moving, "to restore and save it")
    if earlier and heavy >= GROWTH * (then := _medians(earlier))[0]:
        by_trimming = cost.minus(then[1], f"that this took at {size(then[0])}")
        if then[2] > rest:
            by_trimming = by_trimming.minus(then[2] - rest, "that the job has gained since, maybe by the larger cache")
    if cold := [use for use in uses if _missed(use.run)][-LATEST_RUNS:]:
        spares = max(_medians(cold)[2] - rest, 0)
        by_dropping = cost.minus(spares, "that it spares")
        evidence += f" It spares {duration(spares)}, going by {counted(len(cold), 'run')} without it."
    if not (best := max(filter(None, (by_trimming, by_dropping)), key=lambda each: each.value, default=None)):
        return
    trims, shards = best is by_trimming, len(now[-1].run.jobs)
    advice = "It keeps what no build uses any more. Trim it." if trims else "Remove the step, or cache fewer folders."
    yield Lead(
        title="Trim the cache" if trims else "Drop a cache that costs more than it saves",
        evidence=evidence,
        advice=advice,
        lines=_trimming(now[-1].run) if trims else "if: false # on the cache's step, to try a few runs without it",
        basis=Basis.MEASURED,
        sum=best,
        runner_sum=best.times(shards, "shards") if shards > 1 else None,
        runs=[use.run for use in (*(earlier if trims else cold), *now)],
        before=mean_wall(use.run for use in now),
        since=now[0].run.run.started,
        facts={"bytes": heavy},
    )


def since_taken(job: RecentRuns, saving: Saving) -> list[float]:
    def is_light(run: Snapshot) -> bool:
        return not _missed(run) and _restored_bytes(run) <= saving.facts["bytes"] / GROWTH

    return job.walls_since(saving, is_light)


def _read_uses(job: RecentRuns) -> list[_Use]:
    keys = list(job.all_runs.reverse().values_list("key", flat=True)[:EARLIER_RUNS])[::-1]
    sampled = {*keys[:: len(keys) // SAMPLED_RUNS + 1], *keys[:LATEST_RUNS], *keys[-RECENT_RUNS:]}
    runs = [run for run in job.finished(sampled) if not run.thinned]
    steps = job.history_of("step", runs)
    posts = {name.removeprefix("Post ") for name in steps.names if name.startswith("Post ")}
    moves = [
        bool(_CACHE_STEP.search(name) and (name.removeprefix("Post ") in posts or _MOVES_IT.search(name)))
        for name in steps.names
    ]
    seconds = np.nansum(steps.cost()[:, np.array(moves, np.bool_)], axis=1).tolist()
    return [_Use(run, _restored_bytes(run), total / len(run.jobs)) for run, total in zip(runs, seconds, strict=True)]


def _medians(uses: list[_Use]) -> tuple[float, float, float]:
    return median(u.restored_bytes for u in uses), median(u.moving for u in uses), median(u.rest for u in uses)


def _restores(job: Job) -> list[Cache]:
    return [cache for cache in job.caches if cache.tool == ACTIONS_CACHE]


def _restored_bytes(run: Snapshot) -> int:
    return max(sum(cache.bytes or 0 for cache in _restores(job) if cache.state != "miss") for job in run.jobs)


def _missed(run: Snapshot) -> bool:
    return {cache.state for job in run.jobs for cache in _restores(job)} == {"miss"}


def _trimming(run: Snapshot) -> str:
    if any(cache.tool == "ccache" for cache in run.jobs[0].caches):
        return _TRIM_CCACHE.format(seconds=3600 * (1 + int(2 * wall(run) / 3600)))
    return _START_AFRESH
