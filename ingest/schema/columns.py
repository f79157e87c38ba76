"""A job's measurements as arrays: the form in which they are stored and analysed."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from operator import attrgetter
from typing import Any

import numpy as np
import numpy.typing as npt

from ingest.schema.catalogue import Catalogue, Ids
from ingest.schema.kinds import KINDS, LEVELS, Level, summed_level
from ingest.schema.metrics import COUNT_FIELDS
from ingest.schema.results import OUTCOMES, Json, Measurement, metrics_to_read

NO_OUTCOME = 0
OUTCOME_CODES: dict[str | None, int] = {None: NO_OUTCOME} | {name: code for code, name in enumerate(OUTCOMES, 1)}
OUTCOME_NAMES = (None, *OUTCOMES)
GIVEN_NAME = "given_name"  # in a row's details, where its label stands for a name that changes in every run
# Details that most rows share, and that would be slow to keep row by row.
TEXT_FIELDS = ("compiler", "flags")
Texts = npt.NDArray[np.object_]  # None where a row has none
_AT_LEVEL = {level: np.array([LEVELS[kind] is level for kind in KINDS]) for level in Level}


def at_level(kinds: npt.NDArray[np.uint8], level: Level) -> npt.NDArray[np.bool_]:
    """`kinds` are positions in KINDS."""
    return _AT_LEVEL[level][kinds]


def details_at(details: dict[int, Json], rows: npt.NDArray[np.intp]) -> dict[int, Json]:
    """Those of these rows, by their position among them."""
    kept = np.flatnonzero(np.isin(rows, list(details))).tolist() if details else []
    return {new: details[int(rows[new])] for new in kept}


@dataclass
class Columns:
    """One row a measurement. `numbers` has only the fields that some row measured, with NaN for the other rows."""

    labels: Ids
    outcomes: npt.NDArray[np.uint8]
    numbers: dict[str, npt.NDArray[np.float64]] = field(default_factory=dict)
    details: dict[int, Json] = field(default_factory=dict)  # by row
    texts: dict[str, Texts] = field(default_factory=dict)  # the details in TEXT_FIELDS

    def __len__(self) -> int:
        return len(self.labels)

    def number(self, name: str) -> npt.NDArray[np.float64]:
        return self.numbers[name] if name in self.numbers else np.full(len(self), np.nan)

    def text(self, name: str) -> Texts:
        return self.texts[name] if name in self.texts else np.full(len(self), None)

    def cost(self) -> npt.NDArray[np.float64]:
        """Each row's seconds; its compile seconds where that is all there is, as for a benchmark's model."""
        seconds = self.number("seconds")
        return np.where(np.isnan(seconds), self.number("compile_seconds"), seconds)

    def summed(self, catalogue: Catalogue) -> npt.NDArray[np.bool_]:
        """The rows that add up to the job's item time."""
        kinds = catalogue.kinds_of(self.labels)
        return at_level(kinds, summed_level(KINDS[code] for code in np.flatnonzero(np.bincount(kinds))))

    def narrowed(self) -> Columns:
        """In half the memory, with the precision of analysis and not of export."""
        numbers: dict[str, Any] = {name: values.astype(np.float32) for name, values in self.numbers.items()}
        labels: Any = self.labels.astype(np.int32)
        details = {row: told for row, told in self.details.items() if told.keys() != {GIVEN_NAME}}
        return Columns(labels, self.outcomes, numbers, details, self.texts)

    def take(self, rows: npt.NDArray[np.intp]) -> Columns:
        numbers = {name: values[rows] for name, values in self.numbers.items()}
        texts = {name: values[rows] for name, values in self.texts.items()}
        return Columns(self.labels[rows], self.outcomes[rows], numbers, details_at(self.details, rows), texts)

    @classmethod
    def join(cls, parts: Sequence[Columns]) -> Columns:
        if len(parts) == 1:
            return parts[0]
        if not parts:
            return cls(np.empty(0, np.int64), np.empty(0, np.uint8))
        details, offset = {}, 0
        for part in parts:
            if part.details:
                details.update({offset + row: value for row, value in part.details.items()})
            offset += len(part.labels)
        names = {name for part in parts for name in part.numbers}
        text_names = {name for part in parts for name in part.texts}
        return cls(
            np.concatenate([part.labels for part in parts]),
            np.concatenate([part.outcomes for part in parts]),
            {name: np.concatenate([part.number(name) for part in parts]) for name in names},
            details,
            {name: np.concatenate([part.text(name) for part in parts]) for name in text_names},
        )

    @classmethod
    def from_measurements(cls, measurements: Sequence[Measurement], labels: Ids) -> Columns:
        numbers = {}
        for name in metrics_to_read(measurements):
            values = list(map(attrgetter(name), measurements))
            if values.count(None) < len(values):
                numbers[name] = np.array(values, np.float64)
        for name in {name for rare in filter(None, map(attrgetter("rare"), measurements)) for name in rare}:
            numbers[name] = np.array([measurement.figure(name) for measurement in measurements], np.float64)
        outcomes = np.array([OUTCOME_CODES[m.outcome] for m in measurements], np.uint8)
        details = {row: dict(m.details) for row, m in enumerate(measurements) if m.details}
        texts = {name: np.full(len(labels), None) for name in TEXT_FIELDS if any(name in d for d in details.values())}
        for name, column in texts.items():
            column[list(details)] = [told.pop(name, None) for told in details.values()]
        return cls(labels, outcomes, numbers, {row: told for row, told in details.items() if told}, texts)

    def to_measurements(self, catalogue: Catalogue) -> list[Measurement]:
        measurements = [
            Measurement(catalogue.kind(label), catalogue.names[label], OUTCOME_NAMES[outcome])
            for label, outcome in zip(self.labels.tolist(), self.outcomes.tolist(), strict=True)
        ]
        for name, values in self.numbers.items():
            convert: Any = int if name in COUNT_FIELDS else float
            for measurement, value in zip(measurements, values.tolist(), strict=True):
                if not math.isnan(value):
                    measurement.set_figure(name, convert(value))
        for row in np.flatnonzero(np.isin(self.labels, list(catalogue.params))).tolist():
            measurements[row].params = catalogue.params_of(int(self.labels[row]))
        for row, details in self.details.items():
            rest = dict(details)
            measurements[row].name = rest.pop(GIVEN_NAME, measurements[row].name)
            measurements[row].details = rest or None
        for name, texts in self.texts.items():
            for measurement, text in zip(measurements, texts.tolist(), strict=True):
                if text is not None:
                    measurement.details = (measurement.details or {}) | {name: text}
        return measurements
