"""One job's history with planted faults.

Runners come from a fleet of two or three kinds, of which any may be the common one. Now and then a neighbour on the
host slows a stretch of a run's items. Each item has its own jitter, rare stalls and a slow wander.
"""

from dataclasses import dataclass, field

import numpy as np

from benchmarks.accuracy.matrices import as_history
from dashboard.analysis.model.history import History, JobFacts
from dashboard.analysis.stats.robust import Floats, Mask
from ingest.schema.results import ACTIONS_CACHE, Cache

SORTS = ("plain tests", "cached tests", "cached tests with counters", "ccache build")
RUNS, ITEMS, PULLS = 150, 60, 20
FIRST_FAULT, FAULT_SPACING = 25, 20
LEAST_FAULT_SECONDS = 5.0


@dataclass(frozen=True)
class Fault:
    type: str
    cause: str
    run: int
    items: frozenset[int] = frozenset()


@dataclass
class Pull:
    history: History  # its last point is the pull request's run
    slowed: frozenset[int]


@dataclass
class Job:
    sort: str
    seed: int
    faults: list[Fault] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.rng = rng = np.random.default_rng([self.seed, SORTS.index(self.sort)])
        self.cached = self.sort != "plain tests"
        cold = rng.lognormal(np.log(40 if self.sort.startswith("cached") else 8), 1.0, ITEMS)
        self.warm_share = 0.1 / cold if self.sort == "ccache build" else rng.uniform(0.05, 0.3, ITEMS)
        self.level = np.tile(cold, (RUNS, 1)) * np.exp(np.cumsum(rng.normal(0, 0.001, (RUNS, ITEMS)), axis=0))
        self.fleet = np.log([1.0, rng.uniform(1.1, 1.3), rng.uniform(0.75, 0.95)])
        self.fleet_shares = rng.dirichlet([6, 3, 1])
        self.jitter, self.response = rng.uniform(0.015, 0.05, ITEMS), rng.uniform(0.6, 1.3, ITEMS)
        self.rebuilt = rng.random((RUNS, ITEMS)) < (0.35 if self.sort == "ccache build" else 0.04)
        self.lost = np.arange(RUNS) == 0
        self.facts = [{"compiler": "14.1", "cpu": "first"} for _ in range(RUNS)]
        self._plant()
        self.seconds = self._measure(self.level, self._cold(self.rebuilt, self.lost))

    def main(self) -> History:
        return self._history(self.seconds, self.rebuilt, self.lost, self.facts)

    def pulls(self) -> list[Pull]:
        """Every other one slows one or two items by 50% to 150%, and rebuilds them."""
        return [self._pull(int(self.rng.integers(FIRST_FAULT, RUNS)), number % 2) for number in range(PULLS)]

    def _plant(self) -> None:
        rng = self.rng
        kinds = ["code", "code", "code", str(rng.choice(["environment", "runner"])), "cache", "cache"]
        for slot, cause in enumerate(rng.permutation(kinds).tolist()):
            run = FIRST_FAULT + slot * FAULT_SPACING + int(rng.integers(8))
            {"code": self._change_code, "cache": self._lose_cache}.get(cause, self._change_all)(run, cause)
        for facts in self.facts[int(rng.integers(1, FIRST_FAULT)) :]:
            facts["linter"] = "2.0"

    def _change_code(self, run: int, cause: str) -> None:
        items, factor = self._sizeable(run, int(self.rng.integers(1, 4))), float(np.exp(self.rng.uniform(0.2, 1.0)))
        faster = self.rng.random() < 0.25
        self.level[run:, items] *= 1 / factor if faster else factor
        self.rebuilt[run, items] = True
        self.faults.append(Fault("improvement" if faster else "regression", cause, run, frozenset(items)))

    def _change_all(self, run: int, cause: str) -> None:
        self.level[run:] *= self.rng.uniform(1.25, 1.6) ** self.response
        for facts in self.facts[run:]:
            facts |= {"compiler": "15.1"} if cause == "environment" else {"cpu": "second"}
        self.faults.append(Fault("regression", cause, run, frozenset(range(ITEMS))))

    def _lose_cache(self, run: int, cause: str) -> None:
        if self.cached:
            self.lost[run : run + int(self.rng.integers(1, 8))] = True
            self.faults.append(Fault("cache-miss", cause, run))

    def _sizeable(self, run: int, count: int) -> list[int]:
        """Items that no earlier fault of code touched, so that no fault undoes another."""
        usual = self.level[run] * (self.warm_share if self.sort.startswith("cached") else 1)
        touched = [item for fault in self.faults if fault.cause == "code" for item in fault.items]
        pool = np.setdiff1d(np.flatnonzero(usual >= LEAST_FAULT_SECONDS), touched)
        return [int(item) for item in self.rng.choice(pool, count, replace=False)]

    def _cold(self, rebuilt: Mask, lost: Mask) -> Mask:
        return rebuilt | lost[:, None] | (not self.cached)

    def _measure(self, level: Floats, cold: Mask) -> Floats:
        rng, runs = self.rng, len(level)
        runner = rng.choice(self.fleet, (runs, 1), p=self.fleet_shares) + rng.normal(0, 0.025, (runs, 1))
        disturbed = np.abs(np.arange(ITEMS) - rng.uniform(0, ITEMS, (runs, 1))) < 4
        neighbour = disturbed * (rng.random((runs, 1)) < 0.05) * rng.uniform(0.05, 0.2, (runs, 1))
        stalls = (rng.random(level.shape) < 0.003) * rng.exponential(0.5, level.shape)
        noise = np.exp(runner * self.response + neighbour + rng.laplace(0, self.jitter * 0.7, level.shape))
        seconds: Floats = level * np.where(cold, 1, self.warm_share) * noise + stalls
        return seconds

    def _pull(self, base: int, slow: int) -> Pull:
        slowed = self._sizeable(base, int(self.rng.integers(1, 3))) if slow else []
        level, rebuilt = self.level[base : base + 1].copy(), self.rng.random((1, ITEMS)) < 0.04
        level[0, slowed] *= self.rng.uniform(1.5, 2.5)
        rebuilt[0, slowed], lost = True, self.rng.random(1) < 0.15
        own = self._measure(level, self._cold(rebuilt, lost)), rebuilt, lost
        joined = [
            np.concatenate([past[: base + 1], now])
            for past, now in zip((self.seconds, self.rebuilt, self.lost), own, strict=True)
        ]
        return Pull(
            self._history(joined[0], joined[1], joined[2], [*self.facts[: base + 1], self.facts[base]]),
            frozenset(slowed),
        )

    def _history(self, seconds: Floats, rebuilt: Mask, lost: Mask, facts: list[dict[str, str]]) -> History:
        cold = self._cold(rebuilt, lost)
        jobs = [
            JobFacts(self.sort, None, float(row.sum()), "success", "", self._caches(gone, int(missed.sum())), known)
            for row, gone, missed, known in zip(seconds, lost.tolist(), cold, facts, strict=True)
        ]
        if self.sort.endswith("counters"):
            return as_history(seconds, jobs, cache_hits=1.0 - cold, cache_misses=1.0 * cold)
        return as_history(seconds, jobs, "unit" if self.sort == "ccache build" else "test")

    def _caches(self, lost: bool, misses: int) -> list[Cache]:
        if self.sort == "ccache build":
            return [Cache("ccache", hits=ITEMS - misses, misses=misses)]
        return [Cache(ACTIONS_CACHE, "miss" if lost else "hit", "inductor-linux")] if self.cached else []
