"""Detection over 10,000 simulated series of 200 runs, beside two peers on a sample of the same series."""

from functools import partial

import numpy as np

from benchmarks.accuracy import detectors
from benchmarks.accuracy.matrices import as_history
from benchmarks.harness import Ratio, best_seconds
from dashboard.analysis.branch import judge_branch
from dashboard.analysis.model.context import Context
from dashboard.analysis.stats.robust import Floats

SERIES, RUNS = 10_000, 200
STEPPED_SHARE = 0.1
PEERS = (("Apache Otava", detectors.otava, 200, 20), ("ruptures' compiled PELT", detectors.pelt, 2_000, None))


def run() -> list[Ratio]:
    seconds = _series()
    ours = SERIES / best_seconds(partial(judge_branch, as_history(seconds), Context()))
    ratios = []
    for name, detect, sample, goal in PEERS:
        theirs = sample / best_seconds(partial(detect, seconds[:, :sample]))
        work = f"Detection over {SERIES:,} series of {RUNS} runs, beside {name}"
        ratios.append(Ratio(work, ours / theirs, at_least=goal, detail=f"{ours:,.0f} series a second; {theirs:,.0f}"))
    return ratios


def _series() -> Floats:
    """All are long enough to matter, so none is passed over for its size. A tenth have a step."""
    rng = np.random.default_rng(0)
    runner = rng.choice([0, 0.18], (RUNS, 1), p=[0.7, 0.3]) + rng.normal(0, 0.03, (RUNS, 1))
    stepped = (np.arange(RUNS)[:, None] >= rng.integers(10, RUNS - 10, SERIES)) & (rng.random(SERIES) < STEPPED_SHARE)
    logs = rng.uniform(2.5, 5, SERIES) + runner + 0.03 * rng.standard_t(4, (RUNS, SERIES)) + 0.3 * stepped
    seconds: Floats = np.exp(logs)
    return seconds
