import math

import numpy as np
import numpy.typing as npt
from django.db import models

from dashboard.analysis.stats.robust import Floats, Ints
from ingest.models import Stream

# From this Unix time on, the item cost these seconds. The rows are sorted by item and time.
COST = np.dtype([("item", "<i8"), ("since", "<f8"), ("seconds", "<f8")])
KEPT_COSTS = 8  # of each unit


class ColdCosts(models.Model):
    """What each unit of a job costs to compile cold. It outlasts the windows in which the unit never compiles."""

    stream = models.ForeignKey(Stream, models.CASCADE, related_name="unit_costs", db_index=False)
    branch = models.CharField(max_length=300)
    packed = models.BinaryField(default=b"", help_text="Each item's last few costs, as `COST` rows.")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["stream", "branch"], name="unit_costs_key")]
        verbose_name_plural = "unit costs"

    def __str__(self) -> str:
        return f"Of {self.stream} on {self.branch}"

    def of(self, items: Ints, instant: float = math.inf) -> Floats:
        """NaN for an item that has no cost. One that is younger than `instant` has its first."""
        rows = np.frombuffer(self.packed, COST)
        first, end = rows["item"].searchsorted(items), rows["item"].searchsorted(items, "right")
        begun = np.append(0, np.cumsum(rows["since"] <= instant))
        chosen = np.where(end > first, first + np.maximum(begun[end] - begun[first] - 1, 0), len(rows))
        return np.append(rows["seconds"], np.nan)[chosen]

    def latest(self) -> dict[int, float]:
        """By item."""
        rows = np.frombuffer(self.packed, COST)
        return dict(zip(rows["item"].tolist(), rows["seconds"].tolist(), strict=True))

    def replace_from(self, new: npt.NDArray[np.void]) -> None:
        """From the time of an item's first row in `new` on, those rows replace its stored ones."""
        old, new = np.frombuffer(self.packed, COST), new[np.lexsort((new["since"], new["item"]))]
        first = new[np.minimum(new["item"].searchsorted(old["item"]), len(new) - 1)]
        rows = np.concatenate([old[(old["item"] != first["item"]) | (old["since"] < first["since"])], new])
        rows = rows[rows["item"].argsort(kind="stable")]
        later = rows["item"].searchsorted(rows["item"], "right") - np.arange(len(rows))
        self.packed = rows[later <= KEPT_COSTS].tobytes()
