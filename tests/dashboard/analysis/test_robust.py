import numpy as np
import pytest

from dashboard.analysis.stats.robust import running_median


def by_definition(column, reach):
    rows = np.flatnonzero(~np.isnan(column))
    if not len(rows):
        return column
    latest = np.maximum(np.searchsorted(rows, np.arange(len(column)), side="right") - 1, 0)
    starts = np.clip(latest - reach, 0, max(len(rows) - 2 * reach - 1, 0))
    return [np.median(column[rows[start : start + 2 * reach + 1]]) for start in starts]


@pytest.mark.parametrize("reach", [3, 7])
def test_the_running_median_skips_missing_points_and_missing_values(reach):
    rng = np.random.default_rng(reach)
    for _ in range(60):
        values = rng.normal(size=(rng.integers(1, 40), 4)).astype(np.float32)
        values[rng.random(len(values)) < 0.2] = np.nan
        values[rng.random(values.shape) < rng.choice([0, 0.02, 0.4])] = np.nan
        expected = np.transpose([by_definition(column, reach) for column in values.T])
        np.testing.assert_allclose(running_median(values, reach), expected, atol=1e-6)
