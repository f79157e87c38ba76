"""A benchmark matrix, night by night."""

from dataclasses import dataclass

import numpy as np
from django.db.models import Count
from django.http import HttpRequest, HttpResponse, StreamingHttpResponse

from dashboard.charts.nightly import nights_heat_map
from dashboard.models import Finding
from dashboard.queries.nightly import Matrix, read_matrix, suites_of, telling_keys, upgrades, versions_of
from dashboard.queries.scope import Scope, plain_text, whole_number
from dashboard.queries.snapshots import latest_jobs
from dashboard.views.access import render_page, repository_view
from dashboard.views.downloads import csv_response
from ingest.models import Job, Role
from ingest.results import Json

READ_JOBS = 1000
SHOWN_CELLS = 2500
SHOWN_VERSIONS = 6
LISTED_FINDINGS = 5


@dataclass
class View:
    """What the address asks for. `night` and `against` are rows of the matrix."""

    workflows: list[str]
    workflow: str
    matrix: Matrix
    night: int
    against: int | None

    @property
    def reference(self) -> np.ndarray:
        return self.matrix.reference(self.against)

    @property
    def query(self) -> dict[str, object]:
        runs = [night.run.pk for night in self.matrix.nights]
        against = None if self.against is None else runs[self.against]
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
        heat_map=nights_heat_map(matrix, reference, versions, view.night, lambda run: _address(scope, view, run.pk)),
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
    """Runs on demand are shown too. The night shown first is the latest scheduled one."""
    runs = scope.repository.runs.filter(branch=scope.branch, pull=None, fork=False, position__gte=scope.since)
    jobs = Job.objects.filter(run__in=runs, counts__has_key="model", thinned=False)
    ranked = jobs.values("run__workflow").annotate(count=Count("pk")).order_by("-count", "run__workflow")
    if not (workflows := list(ranked.values_list("run__workflow", flat=True))):
        return None
    workflow = asked if (asked := request.GET.get("workflow")) in workflows else workflows[0]
    matrix = read_matrix(scope.repository, latest_jobs(jobs.filter(run__workflow=workflow), READ_JOBS)[0])
    rows: dict[int | None, int] = {night.run.pk: row for row, night in enumerate(matrix.nights)}
    latest = max(rows.values(), key=lambda row: (matrix.nights[row].run.role == Role.HISTORY, row))
    night, against = (rows.get(whole_number(request.GET.get(name))) for name in ("night", "against"))
    return View(workflows, workflow or "", matrix, latest if night is None else night, against)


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


def _address(scope: Scope, view: View, run_id: int) -> str:
    return scope.url("nightly", **view.query, night=run_id)
