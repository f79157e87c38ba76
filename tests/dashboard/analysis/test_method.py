"""The page on the method, and the evaluation behind its figures."""

import json

import numpy as np
import pytest

from benchmarks.accuracy import detectors, outside, scoring
from dashboard.analysis.detectors.slowdowns import creep
from dashboard.analysis.model.context import Thresholds
from dashboard.analysis.pull import items, weighing
from dashboard.analysis.stats import change_points, records
from dashboard.analysis.windows import tiling_for
from tests.support.paths import ROOT

LIMITS = Thresholds()


@pytest.mark.parametrize(
    "phrase",
    [
        f"at least {LIMITS.min_percent:g}% and {LIMITS.min_seconds:g} s holds for {LIMITS.min_runs} runs",
        f"for {LIMITS.cache_miss_seconds:g} s or more",
        f"{LIMITS.shard_ratio:g} times the mean and {LIMITS.shard_seconds:g} s over it",
        f"parallel build {LIMITS.bottleneck_percent:g}% and {LIMITS.bottleneck_seconds:g} s",
        f"{change_points.CHANGE_SCORE:g} standard errors apart, or {change_points.RANK_SCORE:g} by ranks,"
        f" or {change_points.HINTED_CHANGE_SCORE:g}",
        f"{records.MARGIN:g} times the largest jump",
        f"{weighing.ITEMS_MARGIN:g} times its noise limit",
        f"{items.LEAST_JOB_SHARE:.1%} of the job's time",
        f"{creep.CREEP_SHARE:.0%} over its lowest level",
        f"windows of about {tiling_for(1).runs} runs",
        f"of {tiling_for(50_001).runs} runs, and one of over 100,000 gets {tiling_for(100_001).runs}",
    ],
)
def test_the_page_gives_the_numbers_that_the_code_uses(phrase):
    assert phrase in " ".join((ROOT / "docs/method.md").read_text().split())


def test_planted_faults_are_found_in_generated_histories():
    shares = {name: part / whole for name, (part, whole) in scoring.score([0]).items()}
    assert shares.pop("Clean pull requests flagged") <= 0.05
    assert min(shares.values()) >= 0.9, shares


def test_steps_planted_in_outside_series_are_found(tmp_path):
    series = np.random.default_rng(0).lognormal(0, 0.03, (8, 120))
    path = tmp_path / "series.jsonl"
    path.write_text("".join(json.dumps({"values": values, "group": "one"}) + "\n" for values in series.tolist()))
    assert outside.score("", detectors.compilewatch, outside.plant_steps(path, 4)).f1 > 0.9
