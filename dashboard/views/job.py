"""A job: its times, where they go, and every item in it."""

from dataclasses import dataclass
from functools import cached_property
from operator import attrgetter

from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse, QueryDict, StreamingHttpResponse
from django.shortcuts import get_object_or_404
from django.views.decorators.vary import vary_on_headers

from dashboard.analysis.stats.robust import Ints
from dashboard.charts.job import times_chart
from dashboard.models import Finding
from dashboard.queries.findings import costliest, findings_of, runs_to_judge
from dashboard.queries.job import caching_recipe, job_trends, latest_unfinished, sensitivity
from dashboard.queries.shared.item_table import FIGURES, ItemTable, item_table
from dashboard.queries.shared.sampling import Sample, sample_stream
from dashboard.queries.shared.scope import Scope, plain_text
from dashboard.queries.shared.totals import runs_of_snapshots
from dashboard.views.access import render_page, repository_view
from dashboard.views.downloads import csv_response, params_text
from dashboard.views.sorting import headings
from ingest.schema.results import Json

PER_PAGE = 50
SHOWN_PLACES = 8
SHOWN_STEPS = 8
SHOWN_FINDINGS = 5
COLUMNS = {
    "latest": "Latest",
    "typical": "Typical",
    "change": "Change",
    "compile_seconds": "Compile",
    "graph_breaks": "Breaks",
    "recompiles": "Recompiles",
}


@dataclass
class Selection:
    """The part of the table that the address asks for."""

    table: ItemTable
    kind: str
    text: str
    place: str
    sort: str

    @classmethod
    def from_query(cls, table: ItemTable, query: QueryDict) -> "Selection":
        kind, text, place, sort = (plain_text(query.get(name)) for name in ("kind", "q", "in", "sort"))
        known_sort = sort.removeprefix("-") in ("name", *table.figures)
        kind = kind if kind in table.kind_names else table.main_kind
        place = place if place and len(table.select(kind, place=place)) else ""  # it may be another kind's
        return cls(table, kind, text[:500], place, sort if known_sort else "-typical")

    @cached_property
    def columns(self) -> Ints:
        return self.table.select(self.kind, self.text, self.place, self.sort)

    def headings(self) -> list[Json]:
        labels = {"name": self.kind.title()} | {name: COLUMNS[name] for name in self.table.figures}
        return headings(labels, self.sort)


@repository_view
@vary_on_headers("HX-Request")
def job(request: HttpRequest, scope: Scope, stream_id: int) -> HttpResponse:
    sample, marked = _sample(scope, stream_id)
    table = item_table(scope.repository, sample)
    context: Json = {"stream": sample.stream, "sample": sample} | (_table_context(request, table) if table else {})
    if request.headers.get("HX-Request") and table:
        return render_page(request, scope, "parts/item_table.html", **context)
    runs = runs_of_snapshots(sample.parts)
    return render_page(
        request,
        scope,
        "job.html",
        trends=job_trends(runs),
        unfinished=latest_unfinished(runs),
        chart=times_chart(scope, sample.parts, runs, marked),
        findings=costliest(scope, SHOWN_FINDINGS, stream=stream_id),
        recipe=caching_recipe(scope, sample.stream),
        thinned=sample.thinned,
        sensitivity=sensitivity(sample.stream),
        too_few_runs=sample.total < runs_to_judge(scope),
        **context | (_breakdown(table) if table else {}),
    )


@repository_view
def items_csv(request: HttpRequest, scope: Scope, stream_id: int) -> StreamingHttpResponse:
    sample, _ = _sample(scope, stream_id)
    table = item_table(scope.repository, sample)
    rows = table.rows(Selection.from_query(table, request.GET).columns, trends=False) if table else iter(())
    times = ("latest_seconds", "typical_seconds", "change_seconds")
    header = ("kind", "name", "params", "outcome", *times, *FIGURES, "gone")
    figures = attrgetter("outcome", "latest", "typical", "change", *FIGURES, "gone")
    cells = ((row.kind, row.name, params_text(row.params), *figures(row)) for row in rows)
    return csv_response(f"{scope.repository}-{sample.stream.name}", header, cells)


def _sample(scope: Scope, stream_id: int) -> tuple[Sample, list[Finding]]:
    """With the findings to mark on it, whose runs it keeps."""
    stream = get_object_or_404(scope.repository.streams, pk=stream_id)
    findings = list(findings_of(scope, stream))
    return sample_stream(scope, stream, [run for f in findings for run in (f.previous_run, f.first_run)]), findings


def _table_context(request: HttpRequest, table: ItemTable) -> Json:
    selection = Selection.from_query(table, request.GET)
    page = Paginator(range(len(selection.columns)), PER_PAGE).get_page(request.GET.get("page"))
    return {
        "table": table,
        "selection": selection,
        "page": page,
        "rows": list(table.rows(selection.columns[list(page)])),
    }


def _breakdown(table: ItemTable) -> Json:
    """A lone place says nothing, and nor do steps twice."""
    finest = table.main_kind
    places = table.places(finest)
    steps = table.select("step")[:SHOWN_STEPS] if finest != "step" else None
    return {
        "finest": finest,
        "places": places[:SHOWN_PLACES] if len(places) > 1 else [],
        "place_count": len(places),
        "steps": [] if steps is None else list(table.rows(steps)),
    }
