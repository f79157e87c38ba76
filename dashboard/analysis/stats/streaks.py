"""Whether something happened too often in a row to be chance, at the rate that the rest of its series shows."""

import numpy as np

from dashboard.analysis.stats.robust import Floats, Ints, Mask


def streak_lengths(marks: Mask) -> Ints:
    """For each marked row, the length of the streak that it is part of; 0 for the others."""

    def so_far(marked: Mask) -> Ints:
        rows = np.arange(len(marked)).reshape(-1, *[1] * (marked.ndim - 1))
        return rows - np.maximum.accumulate(np.where(marked, -1, rows), axis=0)

    return np.where(marks, so_far(marks) + so_far(marks[::-1])[::-1] - 1, 0)


def streak_chance(length: Ints, *, occurrences: Ints | Floats | np.integer, trials: Ints | int) -> Floats:
    """At the rate seen outside the streak, by Laplace's rule of succession."""
    rate = (occurrences - length + 1) / (trials - length + 2)
    chance: Floats = rate**length
    return chance
