"""The kinds of item, and which of them may be added up."""

from collections.abc import Iterable
from enum import Enum


class Level(Enum):
    """Times add up within a level, and never across levels."""

    STEP = "step"  # the job's wall time is made of these
    FINE = "fine"  # what ran within the steps, perhaps side by side
    ASIDE = "aside"  # overlaps the others: shown and followed, but in no total and no verdict


# Positions are stored on disk: only ever append.
LEVELS = {
    "test": Level.FINE,
    "unit": Level.FINE,
    "model": Level.FINE,
    "step": Level.STEP,
    "total": Level.ASIDE,  # a tool's own time for a build, a file or a package, whose parts are timed too
    "header": Level.ASIDE,  # this and the next: within units, as time traces tell
    "template": Level.ASIDE,
    "function": Level.ASIDE,  # compiled within tests, as a TORCH_TRACE log tells
}
KINDS = tuple(LEVELS)


def kinds_at(level: Level) -> tuple[str, ...]:
    return tuple(kind for kind in KINDS if LEVELS[kind] is level)


def summed_level(kinds: Iterable[str]) -> Level:
    """The level whose sum is the item time of a job with these kinds: steps count only where there is nothing finer."""
    return Level.FINE if any(LEVELS[kind] is Level.FINE for kind in kinds) else Level.STEP
