"""A benchmark matrix, night by night."""

from django.http import HttpRequest, HttpResponse, StreamingHttpResponse

from dashboard.charts.nightly import nights_heat_map
from dashboard.queries.findings import costliest
from dashboard.queries.nightly.matrix import MISSING, suites_of
from dashboard.queries.nightly.page import Benchmark, read_benchmark
from dashboard.queries.shared.scope import Scope, plain_text, whole_number
from dashboard.views.access import render_page, repository_view
from dashboard.views.downloads import csv_response

SHOWN_CELLS = 2500
SHOWN_VERSIONS = 6
LISTED_FINDINGS = 5


@repository_view
def nightly_page(request: HttpRequest, scope: Scope) -> HttpResponse:
    if not (view := _view(request, scope)):
        return render_page(request, scope, "nightly/nightly.html")
    matrix, nights, keys = view.matrix, view.nights, view.keys[:SHOWN_VERSIONS]
    night, against = nights[view.night], None if view.against is None else nights[view.against]
    cells = matrix.cells(view.night, view.reference)
    names = sorted({cell.model.suite for cell in cells})
    # A large matrix is shown a suite at a time.
    suite = plain_text(request.GET.get("suite"))
    suite = suite if suite in names else names[0] if len(cells) > SHOWN_CELLS else ""
    shown = [cell for cell in cells if suite in ("", cell.model.suite)]
    query = {"workflow": view.workflow if len(view.workflows) > 1 else None, "against": against and against.run.pk}
    return render_page(
        request,
        scope,
        "nightly/nightly.html",
        view=view,
        nights=nights[::-1],
        version_rows=[(each, [each.versions.get(key) for key in keys]) for each in nights[::-1]],
        night=night,
        against=against,
        chosen_night=night if request.GET.get("night") else None,
        upgrades=view.upgrades[:SHOWN_VERSIONS],
        keys=keys,
        more_keys=len(view.keys) - len(keys),
        models=len({(cell.model.suite, cell.model.name) for cell in cells if cell.outcome != MISSING}),
        missing=list(dict.fromkeys(cell.model.name for cell in cells if cell.outcome == MISSING)),
        suite=suite,
        suite_names=names,
        suites=suites_of(shown[:SHOWN_CELLS]),
        hidden_cells=len(shown[SHOWN_CELLS:]),
        findings=costliest(scope, LISTED_FINDINGS, stream__in={model.stream.pk for model in matrix.models}),
        heat_map=nights_heat_map(
            matrix,
            view.reference,
            [each.versions for each in nights],
            [upgrade.row for upgrade in view.upgrades],
            view.night,
            lambda run: scope.url("nightly", **query, night=run.pk),
        ),
        csv={name: scope.url("nightly", f"{name}.csv", **query, night=night.run.pk) for name in ("models", "nights")},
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
    keys, figures = view.keys if view else [], ["results", "compile_seconds", "ratio", "timeouts", "failures"]
    rows = [
        [
            *(night.run.started, night.run.sha, night.run.event),
            *(getattr(night, name) for name in figures),
            *(night.versions[key].value if key in night.versions else None for key in keys),
            night.missing,
        ]
        for night in (view.nights if view else [])
    ]
    return csv_response(f"{scope.repository}-nights", ["started", "sha", "event", *figures, *keys, "missing"], rows)


def _view(request: HttpRequest, scope: Scope) -> Benchmark | None:
    night, against = (whole_number(request.GET.get(name)) for name in ("night", "against"))
    return read_benchmark(scope, request.GET.get("workflow"), night, against)
