"""A workflow's models, night by night: their compile times by suite and configuration, and the versions in use."""

from bisect import bisect
from collections import Counter, defaultdict
from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from django.db.models import Exists, OuterRef

from dashboard.analysis.model.history import FAILING_CODES
from dashboard.analysis.stats import robust
from dashboard.queries.differences import environment_of
from dashboard.queries.sampling import spread
from dashboard.queries.scope import Scope
from dashboard.queries.snapshots import Snapshot, by_stream, read_history, snapshots, with_names
from ingest.models import Job, Repository, Role, Stream
from ingest.schema.columns import OUTCOME_CODES, OUTCOME_NAMES
from ingest.schema.kinds import KINDS
from ingest.schema.results import FAILING_OUTCOMES
from ingest.store import load_catalogue

MOST_NIGHTS = 45
LEAST_NIGHTS = 7
READ_JOBS = 600
# A model's reference is its median over the first few scheduled nights on which it ran.
REFERENCE_NIGHTS = 3
SELDOM = 3  # changes of one version in a period
HEAT_LEVELS = (0.1, 0.25, 0.5)
PARAM_ORDER = ("dtype", "mode", "scenario")

_TIMEOUT = OUTCOME_CODES["timeout"]


class ListedNightJob(NamedTuple):
    """A job that has not been read yet."""

    night: str  # its run's key
    run: int
    pk: int


@dataclass(frozen=True)
class Model:
    """One model in one configuration of one job."""

    stream: Stream
    item: int
    name: str
    suite: str
    configuration: tuple[str, ...]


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
        scheduled = [row for row, snapshot in enumerate(self.nights) if snapshot.run.role == Role.HISTORY]
        return robust.median(robust.latest(self.seconds[scheduled or slice(None)][::-1], REFERENCE_NIGHTS))

    def cells(self, night: int, reference: np.ndarray) -> list[Cell]:
        rows = zip(self.seconds[night].tolist(), reference.tolist(), self.outcomes[night].tolist(), strict=True)
        return [
            Cell(model, _known(seconds), _known(usual), OUTCOME_NAMES[code])
            for model, ran, (seconds, usual, code) in zip(self.models, self.ran[night].tolist(), rows, strict=True)
            if ran
        ]

    @cached_property
    def groups(self) -> dict[tuple[str, tuple[str, ...]], list[int]]:
        """The models of each suite and configuration."""
        groups = defaultdict(list)
        for column, model in enumerate(self.models):
            groups[model.suite, model.configuration].append(column)
        return dict(sorted(groups.items()))

    def ratios(self, reference: np.ndarray, columns: list[int] | slice = slice(None)) -> list[float | None]:
        """For each night, its total over the reference's, of the models that both timed."""
        seconds, usual = self.seconds[:, columns], reference[columns]
        both = ~np.isnan(seconds + usual)
        totals = zip(np.where(both, seconds, 0).sum(axis=1), np.where(both, usual, 0).sum(axis=1), strict=True)
        return [float(now / then) if then else None for now, then in totals]

    def timeouts(self, columns: list[int] | slice = slice(None)) -> list[int]:
        return list((self.outcomes[:, columns] == _TIMEOUT).sum(axis=1).tolist())

    def failures(self) -> list[int]:
        return list((np.isin(self.outcomes, FAILING_CODES) & (self.outcomes != _TIMEOUT)).sum(axis=1).tolist())


@dataclass(frozen=True)
class Version:
    value: str
    was: str = ""  # on the night before, when that differed


def benchmark_jobs(scope: Scope) -> dict[str, list[ListedNightJob]]:
    """By workflow, the period's jobs that measured models, oldest first. Runs on demand are among them."""
    runs = scope.repository.runs.filter(branch=scope.branch, pull=None, fork=False, position__gte=scope.since)
    latest = Job.objects.filter(job_name=OuterRef(OuterRef("pk"))).order_by("-started").values("pk")[:MOST_NIGHTS]
    names = scope.repository.job_names.filter(Exists(Job.objects.filter(pk__in=latest, counts__has_key="model")))
    jobs = Job.objects.filter(job_name__in=names, counts__has_key="model", thinned=False)
    jobs = jobs.filter(Exists(runs.filter(pk=OuterRef("run_id")))).order_by("run__position")
    found = defaultdict(list)
    for workflow, night, run, pk in jobs.values_list("run__workflow", "run__key", "run_id", "pk"):
        found[workflow].append(ListedNightJob(night, run, pk))
    return dict(sorted(found.items(), key=lambda pair: (-len(pair[1]), pair[0])))


def sample_nights(jobs: list[ListedNightJob], keep: Collection[int | None]) -> list[Snapshot]:
    """Every night, or of a long period as many as a page can read, with the runs of `keep` among them."""
    keys = list(dict.fromkeys(job.night for job in jobs))
    limit = max(LEAST_NIGHTS, min(MOST_NIGHTS, READ_JOBS * len(keys) // len(jobs)))
    chosen = {*spread(keys, limit), *(job.night for job in jobs if job.run in keep)}
    return snapshots(with_names(Job.objects.filter(pk__in=[job.pk for job in jobs if job.night in chosen])))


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
    by_suite: dict[str, dict[str, dict[tuple[str, ...], Cell]]] = defaultdict(lambda: defaultdict(dict))
    for cell in cells:
        by_suite[cell.model.suite][cell.model.name][cell.model.configuration] = cell
    suites = []
    for suite, models in sorted(by_suite.items()):
        columns = sorted({configuration for row in models.values() for configuration in row})
        rows = [(name, [models[name].get(column) for column in columns]) for name in sorted(models, key=str.lower)]
        suites.append(Suite(suite, columns, rows))
    return suites


def versions_of(nights: list[Snapshot]) -> list[dict[str, Version]]:
    """Each night's facts. A night on demand is set beside the scheduled one before it, and no night beside it."""
    last: dict[str, str] = {}
    found = []
    for night in nights:
        facts = environment_of(night)
        found.append({k: Version(v, "" if last.get(k, v) == v else last[k]) for k, v in facts.items()})
        if night.run.role == Role.HISTORY:
            last |= facts
    return found


def upgrades(nights: list[Snapshot], versions: list[dict[str, Version]]) -> list[tuple[int, str]]:
    """The scheduled nights on which something changed that seldom does, each with its name."""
    scheduled = [row for row, night in enumerate(nights) if night.run.role == Role.HISTORY]
    moves = [(row, key) for row in scheduled for key, version in versions[row].items() if version.was]
    often = Counter(key for _, key in moves)
    return [(row, key) for row, key in moves if often[key] <= SELDOM]


def telling_keys(versions: list[dict[str, Version]]) -> list[str]:
    """Those that moved come first, then the toolchain's."""
    moved = {key for night in versions for key, version in night.items() if version.was}

    def rank(key: str) -> tuple[bool, bool, str]:
        toolchain = any(word in key.lower() for word in ("torch", "triton", "driver", "gcc", "cuda", "compiler"))
        return key not in moved, not toolchain, key.lower()

    return sorted({key for night in versions for key in night}, key=rank)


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


def _known(value: float) -> float | None:
    return None if value != value else value
