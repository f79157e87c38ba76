"""A benchmark matrix, night by night."""

from dataclasses import dataclass

import numpy as np
from django.http import HttpRequest, HttpResponse, StreamingHttpResponse

from dashboard.charts.nightly import nights_heat_map
from dashboard.models import Finding
from dashboard.queries.nightly import (
    Matrix,
    benchmark_jobs,
    read_matrix,
    sample_nights,
    suites_of,
    telling_keys,
    upgrades,
    versions_of,
)
from dashboard.queries.scope import Scope, plain_text, whole_number
from dashboard.views.access import render_page, repository_view
from dashboard.views.downloads import csv_response
from ingest.models import Role
from ingest.schema.results import Json

SHOWN_CELLS = 2500
SHOWN_VERSIONS = 6
LISTED_FINDINGS = 5


@dataclass
class View:
    """What the address asks for. `night` and `against` are rows of the matrix."""

    workflows: list[str]
    workflow: str
    matrix: Matrix
    total_nights: int
    night: int
    against: int | None

    @property
    def reference(self) -> np.ndarray:
        return self.matrix.reference(self.against)

    @property
    def query(self) -> dict[str, object]:
        against = None if self.against is None else self.matrix.nights[self.against].run.pk
        return {"workflow": self.workflow if len(self.workflows) > 1 else None, "against": against}


@repository_view
def nightly_page(request: HttpRequest, scope: Scope) -> HttpResponse:
    if not (view := _view(request, scope)):
        return render_page(request, scope, "nightly/nightly.html")
    matrix, reference, versions = view.matrix, view.reference, versions_of(view.matrix.nights)
    cells, keys, nights = matrix.cells(view.night, reference), telling_keys(versions), _nights(view)
    names = sorted({cell.model.suite for cell in cells})
    # A large matrix is shown a suite at a time.
    suite = plain_text(request.GET.get("suite"))
    suite = suite if suite in names else names[0] if len(cells) > SHOWN_CELLS else ""
    shown = [cell for cell in cells if suite in ("", cell.model.suite)]
    for night, facts in zip(nights, versions, strict=True):
        night["versions"] = [facts.get(key) for key in keys[:SHOWN_VERSIONS]]
    findings = Finding.objects.listed(scope.repository).needing_attention().filter(branch=scope.branch)
    addresses = {n.run.pk: scope.url("nightly", **view.query, night=n.run.pk) for n in matrix.nights}
    run, moves = matrix.nights[view.night].run, upgrades(matrix.nights, versions)
    return render_page(
        request,
        scope,
        "nightly/nightly.html",
        view=view,
        nights=nights[::-1],
        night=nights[view.night],
        against=None if view.against is None else nights[view.against],
        chosen_night=nights[view.night] if request.GET.get("night") else None,
        upgrades=[(nights[row]["run"], key, versions[row][key]) for row, key in moves[-SHOWN_VERSIONS:]],
        keys=keys[:SHOWN_VERSIONS],
        more_keys=len(keys[SHOWN_VERSIONS:]),
        models=len({(cell.model.suite, cell.model.name) for cell in cells}),
        suite=suite,
        suite_names=names,
        suites=suites_of(shown[:SHOWN_CELLS]),
        hidden_cells=len(shown[SHOWN_CELLS:]),
        findings=findings.filter(stream__in={model.stream.pk for model in matrix.models})[:LISTED_FINDINGS],
        heat_map=nights_heat_map(matrix, reference, versions, view.night, lambda run: addresses[run.pk]),
        csv={name: scope.url("nightly", f"{name}.csv", **view.query, night=run.pk) for name in ("models", "nights")},
    )


@repository_view
def models_csv(request: HttpRequest, scope: Scope) -> StreamingHttpResponse:
    view = _view(request, scope)
    header = ["job", "suite", "configuration", "model", "outcome", "compile_seconds", "reference_seconds"]
    rows = [
        [
            c.model.stream.name,
            c.model.suite,
            " ".join(c.model.configuration),
            c.model.name,
            c.outcome,
            c.seconds,
            c.reference,
        ]
        for c in (view.matrix.cells(view.night, view.reference) if view else [])
    ]
    return csv_response(f"{scope.repository}-models", header, rows)


@repository_view
def nights_csv(request: HttpRequest, scope: Scope) -> StreamingHttpResponse:
    view = _view(request, scope)
    versions = versions_of(view.matrix.nights) if view else []
    keys, figures = telling_keys(versions), ["results", "compile_seconds", "ratio", "timeouts", "failures"]
    rows = [
        [
            *(night["run"].started, night["run"].sha, night["run"].event),
            *(night[name] for name in figures),
            *(facts[key].value if key in facts else None for key in keys),
        ]
        for night, facts in zip(_nights(view) if view else [], versions, strict=True)
    ]
    return csv_response(f"{scope.repository}-nights", ["started", "sha", "event", *figures, *keys], rows)


def _view(request: HttpRequest, scope: Scope) -> View | None:
    """The night shown first is the latest scheduled one."""
    if not (jobs := benchmark_jobs(scope)):
        return None
    workflow = asked if (asked := request.GET.get("workflow")) is not None and asked in jobs else next(iter(jobs))
    wanted = [whole_number(request.GET.get(name)) for name in ("night", "against")]
    matrix = read_matrix(scope.repository, sample_nights(jobs[workflow], wanted))
    rows: dict[int | None, int] = {night.run.pk: row for row, night in enumerate(matrix.nights)}
    latest = max(rows.values(), key=lambda row: (matrix.nights[row].run.role == Role.HISTORY, row))
    total = len({job.night for job in jobs[workflow]})
    return View(list(jobs), workflow, matrix, total, rows.get(wanted[0], latest), rows.get(wanted[1]))


def _nights(view: View) -> list[Json]:
    matrix = view.matrix
    columns = {
        "run": [night.run for night in matrix.nights],
        "results": matrix.ran.sum(axis=1).tolist(),
        "compile_seconds": np.nansum(matrix.seconds, axis=1).tolist(),
        "ratio": matrix.ratios(view.reference),
        "timeouts": matrix.timeouts(),
        "failures": matrix.failures(),
    }
    return [dict(zip(columns, values, strict=True)) for values in zip(*columns.values(), strict=True)]
