"""Creep looks like a staircase to a search for changes. This tells the two apart by the values around each cut."""

import numpy as np

from dashboard.analysis.stats.robust import Floats, Mask

REACH = 12  # values on either side of a cut
SHORTEST_RAMP = 6  # a rise that is spread over this many values is creep
MARGIN = 7.0  # in squared deviations; the best of many ramps fits a little better than a change by chance

OFFSETS = np.arange(-REACH, REACH)
_CHANGE = OFFSETS >= 0
_RAMPS = [
    np.clip((OFFSETS + 0.5 - start) / (stop - start), 0, 1)
    for start in range(-REACH, 0)
    for stop in range(max(start + SHORTEST_RAMP, 1), REACH + 1)
]
_SHAPES = np.array([_CHANGE, *_RAMPS]).T


def ramp_fits_better(values: Floats, known: Mask, leeway: Floats) -> Mask:
    """Cuts × OFFSETS, in deviations. A ramp is level, then climbs evenly across the cut, then is level again."""
    counts = known.sum(axis=1, keepdims=True)
    centred = known * (values - (values * known).sum(axis=1, keepdims=True) / counts)
    spread = known @ _SHAPES**2 - (known @ _SHAPES) ** 2 / counts
    explained = (centred @ _SHAPES) ** 2 / spread
    better: Mask = explained[:, 1:].max(axis=1) > explained[:, 0] + MARGIN + leeway
    return better
