"""The nights of one workflow, with one of them chosen and set against a reference."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from dashboard.models import Finding
from dashboard.queries.findings import in_period
from dashboard.queries.nightly.matrix import Matrix, read_matrix
from dashboard.queries.nightly.nights import Nights, Version, benchmark_jobs
from dashboard.queries.nightly.upgrades import Upgrade, rank_upgrades, telling_keys
from dashboard.queries.shared.scope import Scope
from ingest.models import Job, Role, Run


@dataclass
class Night:
    run: Run
    results: int
    compile_seconds: float | None
    ratio: float | None
    models_timed_out: int
    failures: int
    missing: int
    killed: list[Job]
    versions: dict[str, Version]  # the most telling first

    @property
    def timeouts(self) -> int:
        return self.models_timed_out + len(self.killed)


@dataclass
class Benchmark:
    """`night` and `against` are rows of the matrix. `keys` names the versions, the most telling first."""

    workflows: list[str]
    workflow: str
    matrix: Matrix
    total_nights: int
    night: int
    against: int | None
    versions: list[dict[str, Version]]
    upgrades: list[Upgrade]
    keys: list[str]

    @cached_property
    def reference(self) -> np.ndarray:
        return self.matrix.reference(self.against)

    @cached_property
    def nights(self) -> list[Night]:
        matrix, rows = self.matrix, range(len(self.matrix.nights))
        columns = (
            [night.run for night in matrix.nights],
            matrix.ran.sum(axis=1).tolist(),
            [total or None for total in np.nansum(matrix.seconds, axis=1).tolist()],
            matrix.ratios(self.reference),
            *(mask.sum(axis=1).tolist() for mask in (matrix.timed_out, matrix.failed, matrix.missing)),
            [matrix.killed_jobs(row) for row in rows],
            [{key: facts[key] for key in self.keys if key in facts} for facts in self.versions],
        )
        return [Night(*values) for values in zip(*columns, strict=True)]


def read_benchmark(scope: Scope, workflow: str | None, night: int | None, against: int | None) -> Benchmark | None:
    """`night` and `against` are runs' ids. The night shown by default is the latest scheduled one."""
    if not (jobs := benchmark_jobs(scope)):
        return None
    workflow = workflow if workflow is not None and workflow in jobs else next(iter(jobs))
    found = Finding.objects.listed(scope.repository).filter(in_period(scope), branch=scope.branch, pull=None)
    found = found.filter(stream__job_names__in=jobs[workflow]["name"].unique().tolist())
    causes = list(found.values_list("previous_run", "first_run", "evidence__environment"))
    blamed = {key for _, _, environment in causes for key in environment or ()}
    nights = Nights(jobs[workflow])
    matrix = read_matrix(scope.repository, nights.read([night, against], [run for c in causes for run in c[:2]]))
    versions = nights.versions(matrix.nights)
    upgrades = rank_upgrades(matrix, versions, nights.upgrades, blamed)
    rows: dict[int | None, int] = {shown.run.pk: row for row, shown in enumerate(matrix.nights)}
    latest = max(rows.values(), key=lambda row: (matrix.nights[row].run.role == Role.HISTORY, row))
    chosen, keys = (rows.get(night, latest), rows.get(against)), telling_keys(versions, upgrades, blamed)
    return Benchmark(list(jobs), workflow, matrix, len(nights), *chosen, versions, upgrades, keys)
