"""Some items' times as the analysis sees them, for a chart: cold or warm, and within which band they would pass."""

from dataclasses import dataclass

import numpy as np

from dashboard.analysis.model.history import History
from dashboard.analysis.pull.items import item_record, noise_limit, with_spikes
from dashboard.analysis.pull.weighing import ITEMS_MARGIN
from dashboard.analysis.stats import robust
from dashboard.analysis.stats.robust import Floats
from dashboard.analysis.timings.fit import Timings, fit_timings
from dashboard.loading import stored_speeds
from dashboard.models import Preferences
from ingest.models import Repository


@dataclass
class Band:
    """Seconds at each point, on that point's runner. Beyond it, one run of a pull request can be called changed."""

    expected: Floats
    low: Floats
    high: Floats


def as_judged(repository: Repository, history: History) -> Timings:
    """With the runners' speeds that were concluded from all of each job's items."""
    return fit_timings(history, Preferences.of(repository).thresholds(), speeds=stored_speeds(history))


def band_of(timings: Timings, column: int, cold: bool) -> Band:
    """The item's neighbours lend it their noise, as its job's other items do."""
    series = timings.series(np.arange(len(timings.history.items)), cold)
    record = item_record(timings, np.exp(timings.by_run(series.logs)))
    reach = np.exp(ITEMS_MARGIN * with_spikes(noise_limit(record, np.zeros(0)), record)[column])
    runner = np.exp(timings.raw_logs(np.array([column]), cold)[:, 0] - series.logs[:, column])
    level = record.levels[timings.run_of, column] * robust.carry(runner)
    padding = np.maximum(record.scale - level, 0)
    return Band(level, np.maximum((level + padding) / reach - padding, 0), (level + padding) * reach - padding)
