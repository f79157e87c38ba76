"""What a job's headers and includes cost, and one header's includers and trend."""

from operator import attrgetter

from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse, StreamingHttpResponse
from django.shortcuts import get_object_or_404

from dashboard.analysis.includes.costs import HeaderCost, IncludeCosts
from dashboard.charts.headers import parse_time_chart, read_bytes_chart
from dashboard.facts.includes import read_includes
from dashboard.loading import branch_runs
from dashboard.queries.findings import costed, findings_on_header
from dashboard.queries.headers import read_traced, read_trends, recorded_streams, traced_streams
from dashboard.queries.shared.sampling import sample_stream
from dashboard.queries.shared.scope import Scope, plain_text, whole_number
from dashboard.views.access import render_page, repository_view
from dashboard.views.downloads import csv_response
from dashboard.views.sorting import headings
from dashboard.wording import includes as wording
from ingest.models import Stream

ROWS_PER_PAGE = 30
SHOWN_CUTS = 8
COLUMNS = {
    "name": "Header",
    "units": "Units",
    "bytes": "Adds",
    "seconds": "Time",
    "rebuild_seconds": "An edit rebuilds",
    "edits": "Edits",
    "edit_seconds": "Rebuilt a commit",
}


@repository_view
def headers_page(request: HttpRequest, scope: Scope) -> HttpResponse:
    return _listing(request, scope, whole_number(request.GET.get("stream")))


def _listing(request: HttpRequest, scope: Scope, stream_id: int | None) -> HttpResponse:
    streams = list(recorded_streams(scope))
    stream = _chosen(streams, stream_id)
    if not stream or not (costs := _costs(scope, stream)):
        return render_page(request, scope, "headers/none.html", traced=traced_streams(scope), wording=wording)
    sort, headers = _selected(request, costs)
    page = Paginator(headers, ROWS_PER_PAGE).get_page(request.GET.get("page"))
    trends = read_trends(sample_stream(scope, stream), [header.name for header in page]).readings
    return render_page(
        request,
        scope,
        "headers/headers.html",
        streams=streams,
        stream=stream,
        costs=costs,
        basis=wording.basis(costs),
        wording=wording,
        cuts=costs.cuts[:SHOWN_CUTS],
        sort=sort,
        headings=headings(COLUMNS, sort),
        page=page,
        rows=[(header, [reading.total for reading in trends[header.name]]) for header in page],
    )


@repository_view
def header_page(request: HttpRequest, scope: Scope, stream_id: int) -> HttpResponse:
    """The name is in the query, as a path cannot hold every name."""
    stream, name = get_object_or_404(scope.repository.streams, pk=stream_id), plain_text(request.GET.get("name"))
    if not name:
        return _listing(request, scope, stream_id)
    costs, findings = _costs(scope, stream), findings_on_header(scope, stream, name)
    marked = [run for finding in findings for run in (finding.previous_run, finding.first_run)]
    trends = read_trends(sample_stream(scope, stream, marked), [name], marked)
    lines = costs.lines if costs else []
    return render_page(
        request,
        scope,
        "headers/header.html",
        stream=stream,
        name=name,
        costs=costs,
        wording=wording,
        header=next((header for header in costs.headers if header.name == name), None) if costs else None,
        page=Paginator([line for line in lines if line.header == name], ROWS_PER_PAGE).get_page(
            request.GET.get("page")
        ),
        includes=[line for line in lines if line.file == name],
        chart=read_bytes_chart(scope, trends, name, findings),
        time_chart=parse_time_chart(scope, read_traced(scope, stream, name), findings),
        findings=costed(scope, [[finding.pk] for finding in findings]),
    )


@repository_view
def headers_csv(request: HttpRequest, scope: Scope) -> StreamingHttpResponse:
    return csv_response(
        f"{scope.repository}-headers", HeaderCost._fields, _selected(request, _asked(request, scope))[1]
    )


@repository_view
def includes_csv(request: HttpRequest, scope: Scope) -> StreamingHttpResponse:
    fields = ("file", "line", "header", "units", "bytes", "seconds")
    return csv_response(f"{scope.repository}-includes", fields, map(attrgetter(*fields), _asked(request, scope).lines))


def _chosen(streams: list[Stream], wanted: int | None) -> Stream | None:
    return min(streams, key=lambda stream: stream.pk != wanted, default=None)


def _costs(scope: Scope, stream: Stream) -> IncludeCosts | None:
    found = read_includes(stream, branch_runs(stream, scope.branch))
    return found.costs if found else None


def _asked(request: HttpRequest, scope: Scope) -> IncludeCosts:
    stream = _chosen(list(recorded_streams(scope)), whole_number(request.GET.get("stream")))
    return (_costs(scope, stream) if stream else None) or IncludeCosts(0, 0, 0, 0, 0, [], [], [])


def _selected(request: HttpRequest, costs: IncludeCosts) -> tuple[str, list[HeaderCost]]:
    """The order that the address asks for, and the headers that match its words. Unknown figures come last."""
    sort, words = plain_text(request.GET.get("sort")), plain_text(request.GET.get("q")).lower().split()
    sort = sort if sort.removeprefix("-") in COLUMNS else "-seconds"
    figure = attrgetter(sort.removeprefix("-"))
    found = [header for header in costs.headers if all(word in header.name.lower() for word in words)]
    known = sorted((header for header in found if figure(header) is not None), key=figure, reverse=sort[0] == "-")
    return sort, known + [header for header in found if figure(header) is None]
