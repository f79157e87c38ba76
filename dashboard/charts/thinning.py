"""Fewer points for a long series, with the same picture."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

MAX_POINTS = 600


def thin(values: Sequence[float | None], limit: int = MAX_POINTS) -> list[int]:
    """The positions to draw: of each stretch, its extremes and both sides of its largest jump.

    So a spike keeps its height, and a step stays between the two runs that it came between.
    """
    series = np.array(values, np.float64)
    known = np.flatnonzero(~np.isnan(series))
    if len(known) <= limit:
        return list(known.tolist())
    series = series[known]
    jumps = np.abs(np.diff(series, prepend=series[0]))
    chosen = {0, len(series) - 1}
    for first, end in pairwise(np.linspace(0, len(series), max(1, (limit - 2) // 4) + 1).astype(int)):
        jump = first + jumps[first:end].argmax()
        chosen |= {first + series[first:end].argmin(), first + series[first:end].argmax(), jump, max(jump - 1, 0)}
    return sorted(known[list(chosen)].tolist())
