"""Keeps the garbage collector out of the way of a large file."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager

_MANY_OBJECTS = 50_000


@contextmanager
def collector_paused() -> Iterator[None]:
    """Measurements hold no cycles, yet the collector would walk all of them again and again as they pile up."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if gc.get_count()[0] > _MANY_OBJECTS:  # straight to the oldest generation, which saves two more walks
            gc.freeze()
            gc.unfreeze()
        if was_enabled:
            gc.enable()
