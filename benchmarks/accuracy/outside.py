"""Steps planted in outside series, which bring their real noise.

The file is JSON Lines: `{"values": [...], "group": "..."}`, oldest value first. The series of a group were measured in
the same runs. Each group's quietest stretch is shuffled, whole runs at a time, so that it holds no change of its own.
"""

import json
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.accuracy import detectors
from dashboard.analysis.stats.robust import Floats

STRETCH_RUNS = 100
EDGE_RUNS = 15
STEP_RANGE = (1.15, 1.30)
PLANTED_SHARE = 0.3
MARGIN_RUNS = 5
TYPICAL_SECONDS = 60.0  # every series is scaled to this, so that the floor of a second plays no part

# A peer is scored at each of these settings, and its best counts.
SETTINGS: dict[str, dict[str, detectors.Detector]] = {
    "compilewatch": {"defaults": detectors.compilewatch},
    "compilewatch, each series alone": {"defaults": detectors.compilewatch_alone},
    "Apache Otava": {f"p ≤ {p}": partial(detectors.otava, max_pvalue=p) for p in (0.01, 0.001, 0.0001)},
    "PELT (ruptures)": {f"penalty {k} σ² log n": partial(detectors.pelt, penalty=k) for k in (2, 3, 4, 6)},
}


@dataclass
class Trial:
    seconds: Floats
    planted: dict[int, int]  # series → the first run of its new level


@dataclass
class Score:
    setting: str
    found: int = 0
    reported: int = 0
    planted: int = 0

    @property
    def f1(self) -> float:
        return 2 * self.found / max(self.reported + self.planted, 1)


def compare_with_peers(path: Path, shuffles: int) -> dict[str, Score]:
    trials = plant_steps(path, shuffles)
    return {
        name: max((score(setting, detect, trials) for setting, detect in settings.items()), key=lambda found: found.f1)
        for name, settings in SETTINGS.items()
    }


def plant_steps(path: Path, shuffles: int) -> list[Trial]:
    rng = np.random.default_rng(0)
    return [_trial(stretch, rng) for stretch in map(_quietest, _read_groups(path)) for _ in range(shuffles)]


def score(setting: str, detect: detectors.Detector, trials: list[Trial]) -> Score:
    total = Score(setting)
    for trial in trials:
        steps = detect(trial.seconds)
        total.reported += sum(map(len, steps))
        total.planted += len(trial.planted)
        for series, run in trial.planted.items():
            total.found += any(abs(step - run) <= MARGIN_RUNS for step in steps[series])
    return total


def _read_groups(path: Path) -> Iterator[Floats]:
    groups = defaultdict(list)
    for number, line in enumerate(path.read_text(encoding="utf-8-sig").splitlines(), 1):
        if line.strip():
            record = json.loads(line)
            values = record.get("values") or []
            if len(values) < STRETCH_RUNS or min(values) <= 0:
                raise ValueError(f"line {number} needs at least {STRETCH_RUNS} values, all above 0")
            groups[record.get("group", number), len(values)].append(values)
    return (np.array(series, np.float64).T for series in groups.values())


def _quietest(seconds: Floats) -> Floats:
    """The stretch in which the medians of the four quarters lie closest together."""

    def unrest(start: int) -> float:
        quarters = np.log(seconds[start : start + STRETCH_RUNS]).reshape(4, STRETCH_RUNS // 4, -1)
        return float(np.ptp(np.median(quarters, axis=1), axis=0).mean())

    start = min(range(len(seconds) - STRETCH_RUNS + 1), key=unrest)
    stretch = seconds[start : start + STRETCH_RUNS]
    scaled: Floats = stretch / np.median(stretch, axis=0) * TYPICAL_SECONDS
    return scaled


def _trial(stretch: Floats, rng: np.random.Generator) -> Trial:
    trial = Trial(rng.permutation(stretch), {})
    for series in np.flatnonzero(rng.random(stretch.shape[1]) < PLANTED_SHARE).tolist():
        trial.planted[series] = run = int(rng.integers(EDGE_RUNS, STRETCH_RUNS - EDGE_RUNS))
        trial.seconds[run:, series] *= rng.uniform(*STEP_RANGE)
    return trial
