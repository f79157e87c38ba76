"""A workflow's models, night by night: their compile times by suite and configuration."""

from bisect import bisect
from collections import Counter
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from dashboard.analysis.model.history import FAILING_CODES
from dashboard.analysis.stats.robust import Mask
from dashboard.facts.snapshots import Snapshot, by_stream, read_history
from dashboard.queries.shared.trends import known, typical_at_first
from ingest.models import Job, Repository, Role, Stream
from ingest.schema.columns import OUTCOME_CODES, OUTCOME_NAMES
from ingest.schema.kinds import KINDS
from ingest.schema.results import FAILING_OUTCOMES
from ingest.store import load_catalogue

HEAT_LEVELS = (0.1, 0.25, 0.5)
PARAM_ORDER = ("dtype", "mode", "scenario")
MISSING = "missing"
# GitHub may report a job that it stopped at its time limit as cancelled.
KILLED = ("timed_out", "cancelled")

_TIMEOUT = OUTCOME_CODES["timeout"]


@dataclass(frozen=True)
class Model:
    """One model in one configuration of one job."""

    stream: Stream
    item: int
    name: str
    suite: str
    configuration: tuple[str, ...]

    @property
    def group(self) -> str:
        return " · ".join(filter(None, [self.suite, *self.configuration])) or "All models"


@dataclass(frozen=True)
class Cell:
    model: Model
    seconds: float | None
    reference: float | None
    outcome: str | None

    @property
    def change(self) -> float | None:
        return self.seconds / self.reference - 1 if self.seconds is not None and self.reference else None

    @property
    def failed(self) -> bool:
        return self.outcome in FAILING_OUTCOMES

    @property
    def heat(self) -> str:
        """How far it moved, from `down-3` to `up-3`; empty when hardly at all."""
        if not (level := bisect(HEAT_LEVELS, abs(self.change or 0))):
            return ""
        return f"{'up' if (self.change or 0) > 0 else 'down'}-{level}"


@dataclass
class Suite:
    name: str
    configurations: list[tuple[str, ...]]
    rows: list[tuple[str, list[Cell | None]]]


@dataclass
class Matrix:
    """Nights × models. A model that failed or timed out has no seconds."""

    nights: list[Snapshot]
    models: list[Model]
    seconds: np.ndarray
    outcomes: np.ndarray
    ran: np.ndarray

    def reference(self, night: int | None) -> np.ndarray:
        """Each model's seconds on that night, or by default at the start of the period."""
        if night is not None:
            return np.asarray(self.seconds[night])
        return typical_at_first(self.seconds[self._scheduled] if self._scheduled.any() else self.seconds)

    def cells(self, night: int, reference: np.ndarray) -> list[Cell]:
        """Of the models that ran, or should have."""
        missing = self.missing[night]
        return [
            Cell(
                self.models[column],
                known(self.seconds[night, column]),
                known(reference[column]),
                MISSING if missing[column] else OUTCOME_NAMES[self.outcomes[night, column]],
            )
            for column in np.flatnonzero(self.ran[night] | missing).tolist()
        ]

    @cached_property
    def missing(self) -> Mask:
        """No result on a scheduled night, from a model that had run on most of them. A weekly one is not missed."""
        ran = self.ran[self._scheduled]
        nights = np.arange(len(ran))[:, None]
        sightings = ran.cumsum(axis=0)
        last_seen = np.maximum.accumulate(np.where(ran, nights, 0), axis=0)
        span = last_seen - (sightings == 0).sum(axis=0) + 1
        regular = (sightings >= np.clip(nights, 1, 2)) & (2 * sightings > span)
        missing = np.zeros_like(self.ran)
        missing[self._scheduled] = regular & ~ran
        return missing

    @property
    def timed_out(self) -> Mask:
        return np.asarray(self.outcomes == _TIMEOUT)

    @property
    def failed(self) -> Mask:
        """In another way than by timing out."""
        return np.isin(self.outcomes, FAILING_CODES) & ~self.timed_out

    def killed_jobs(self, night: int) -> list[Job]:
        return [job for job in self.nights[night].jobs if job.conclusion in KILLED]

    def ratios(self, reference: np.ndarray) -> list[float | None]:
        """For each night, its total over the reference's, of the models that both timed."""
        now, then = (seconds.sum(axis=1).tolist() for seconds in self._like_for_like(reference))
        return [total / usual if usual else None for total, usual in zip(now, then, strict=True)]

    def group_ratios(self, reference: np.ndarray) -> pd.DataFrame:
        """The same for each group."""
        now, then = map(self.by_group, self._like_for_like(reference))
        return now / then.where(then > 0)

    def by_group(self, table: np.ndarray) -> pd.DataFrame:
        """Sums nights × models into a row for each suite and configuration, with a column a night."""
        return pd.DataFrame(table.T).groupby(np.array([model.group for model in self.models])).sum()

    def _like_for_like(self, reference: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        both = ~np.isnan(self.seconds + reference)
        return np.where(both, self.seconds, 0), np.where(both, reference, 0)

    @cached_property
    def _scheduled(self) -> Mask:
        return np.array([night.run.role == Role.HISTORY for night in self.nights])


def read_matrix(repository: Repository, nights: list[Snapshot]) -> Matrix:
    row_of = {night.run.key: row for row, night in enumerate(nights)}
    catalogue = load_catalogue(repository)
    labels = np.flatnonzero(catalogue.kinds_of(np.arange(len(catalogue))) == KINDS.index("model"))
    models: list[Model] = []
    parts = []
    for runs in by_stream(job for night in nights for job in night.jobs).values():
        history, rows = read_history(repository, runs, labels), [row_of[run.run.key] for run in runs]
        facts = zip(history.items.tolist(), history.names, history.params, strict=True)
        models += [_model(runs[-1].stream, item, name, params or {}) for item, name, params in facts]
        compiled = history.number("compile_seconds")
        seconds = np.where(history.failing(), np.nan, np.where(np.isnan(compiled), history.cost(), compiled))
        blanks = (seconds, np.nan), (history.outcomes, 0), (history.present(), False)
        parts.append([_on_every_night(values, rows, len(nights), blank) for values, blank in blanks])
    return Matrix(nights, _told_apart(models), *(np.hstack(tables) for tables in zip(*parts, strict=True)))


def suites_of(cells: list[Cell]) -> list[Suite]:
    """Each a table of models by configuration."""
    rows = [(cell.model.suite, cell.model.name, cell.model.configuration, cell) for cell in cells]
    results = pd.DataFrame(rows, columns=["suite", "model", "configuration", "cell"], dtype=object)
    suites = []
    for suite, own in results.groupby("suite"):
        table = own.pivot(index="model", columns="configuration", values="cell")
        named = zip(table.index.tolist(), table.where(table.notna(), None).to_numpy().tolist(), strict=True)
        suites.append(
            Suite(str(suite), table.columns.to_numpy().tolist(), sorted(named, key=lambda row: row[0].lower()))
        )
    return suites


def _model(stream: Stream, item: int, name: str, params: dict[str, str]) -> Model:
    keys = [key for key in PARAM_ORDER if key in params] + sorted(params.keys() - {"suite", *PARAM_ORDER})
    return Model(stream, item, name, params.get("suite", ""), tuple(params[key] for key in keys))


def _told_apart(models: list[Model]) -> list[Model]:
    """Where two jobs run a model alike, as on two kinds of hardware, the job's name joins the configuration."""
    places = Counter((model.suite, model.configuration, model.name) for model in models)
    shared = {place[:2] for place, count in places.items() if count > 1}
    return [
        replace(model, configuration=(*model.configuration, model.stream.name))
        if (model.suite, model.configuration) in shared
        else model
        for model in models
    ]


def _on_every_night(values: np.ndarray, rows: list[int], nights: int, blank: float) -> np.ndarray:
    table = np.full((nights, values.shape[1]), blank, values.dtype)
    table[rows] = values
    return table
