"""Whether a pull request's run that is slower or faster all over met an unusual runner, or did that itself."""

from dataclasses import dataclass

import numpy as np

from dashboard.analysis.model.environment import IMAGE_VERSION, RUNNER_LABEL, differences
from dashboard.analysis.pull.expectation import LEVEL_RUNS, UNKNOWN_NOISE_WITH_RUNNER
from dashboard.analysis.stats import robust
from dashboard.analysis.stats.change_points import LEAST_NOISE
from dashboard.analysis.stats.robust import Floats, Mask
from dashboard.analysis.timings.fit import Timings

# One runner can be this much slower than usual, however quiet the history. Each further runner divides both limits.
LONE_RUNNER_RATIO = 1.6
LONE_RUNNER_SPREADS = 4.5  # times the distance from typical that nine runners in ten stay within
EXPLAINED_SCORE = 3.5  # when a version or the runner's label changed too
KNOWN_RUNNERS = 5


@dataclass
class HeadSpeed:
    base: float  # the common factor's level at the end of the base
    shifts: Floats  # attempts × jobs: the common factor over that level; 0 where it is unknown
    lasting: Floats  # the same shape: the part that is no runner's doing
    inherited: bool = False  # the last base run has that part too


def judge_speed(timings: Timings, head: int) -> HeadSpeed:
    runs = int(timings.run_of[head - 1]) + 1
    firsts = timings.shared_change_points.first
    since = firsts[firsts <= runs - timings.thresholds.min_runs].max(initial=0)
    base = float(np.nan_to_num(robust.median(robust.latest(timings.shared_series[since:runs], LEVEL_RUNS))[0]))
    own_level = timings.lasting - robust.mean(timings.lasting.T)[:, None]
    shifts = (timings.common.logs - own_level)[head:] - base
    judge, lasting = _Judge(timings, head), np.zeros_like(shifts)
    shards = timings.shard_of[head:]
    for group in [shards == shard for shard in np.unique(shards)] + [np.ones_like(shards, np.bool_)]:
        if judge.stands_out(shifts, group):
            lasting[group] = robust.median(shifts[group])
    size, last = float(robust.mean(lasting.ravel())), float(timings.shared_series[runs - 1, 0]) - base
    inherited = bool(size) and last / size > 0.5
    if not size and judge.stands_out(np.append(shifts, last), np.ones(shifts.size + 1, np.bool_)):
        lasting[:], inherited = robust.median(shifts.ravel()), True
    return HeadSpeed(base, np.nan_to_num(shifts), lasting, inherited)


class _Judge:
    def __init__(self, timings: Timings, head: int) -> None:
        self.least_size = timings.least_size
        self.seen = (timings.common.logs - timings.lasting)[
            : timings.starts[max(timings.run_of[head - 1] - 1, 0)]
        ].ravel()
        known = robust.count(self.seen) >= KNOWN_RUNNERS
        self.noise = float(robust.wide_deviation(self.seen, LEAST_NOISE)) if known else UNKNOWN_NOISE_WITH_RUNNER
        self.spread = float(robust.quantile(np.abs(self.seen), 0.9)) if known else 1.5 * UNKNOWN_NOISE_WITH_RUNNER
        moved = differences(timings.history.points[:head], timings.history.points[head:])
        # Which CPU a job gets, and the week's image, are the luck of the draw.
        self.explained = any(d.key == RUNNER_LABEL or not (d.of_runner or d.key == IMAGE_VERSION) for d in moved)

    def stands_out(self, shifts: Floats, group: Mask) -> bool:
        """Every runner in the group must be beyond the limit, on the same side."""
        values = shifts[group & ~np.isnan(shifts)]
        if not len(values):
            return False
        side = np.sign(values[0])
        if self.explained:
            limit = EXPLAINED_SCORE * self.noise / len(values) ** 0.5
        else:
            record = 1.1 * np.nan_to_num(robust.highest(side * self.seen))
            limit = max(np.log(LONE_RUNNER_RATIO), LONE_RUNNER_SPREADS * self.spread, record) / len(values)
        return bool((side * values).min() >= max(limit, self.least_size))
