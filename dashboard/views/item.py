"""A test, unit, model or step in one job."""

from operator import attrgetter

from django.http import Http404, HttpRequest, HttpResponse, StreamingHttpResponse
from django.shortcuts import get_object_or_404

from dashboard.charts.compiles import memory_chart, per_unit_chart
from dashboard.charts.item import BREAKS, GRAPH_SIZES, count_chart, time_chart
from dashboard.charts.phases import phase_chart
from dashboard.queries.findings import costed
from dashboard.queries.item import FIELDS, ItemPage, in_other_jobs, read_item
from dashboard.queries.shared.choices import with_messages
from dashboard.queries.shared.scope import Scope
from dashboard.views.access import render_page, repository_view
from dashboard.views.downloads import csv_response
from ingest.schema.metrics import PHASES

SHOWN_RUNS = 15
SHOWN_FINDINGS = 5


@repository_view
def item(request: HttpRequest, scope: Scope, stream_id: int, item_id: int) -> HttpResponse:
    page = _read(scope, stream_id, item_id)
    series, stream = page.series, page.sample.stream
    readings = series.readings[::-1] if request.GET.get("runs") == "all" else series.readings[::-1][:SHOWN_RUNS]
    with_messages(scope.repository, [reading.run for reading in readings])
    for reading in readings:
        reading.job.run.repository = scope.repository  # which its link to GitHub would fetch again
    return render_page(
        request,
        scope,
        "item.html",
        stream=stream,
        item_id=item_id,
        page=page,
        series=series,
        latest=readings[0] if readings else None,
        thinned=page.sample.thinned,
        explained=series.latest_with_reasons(),
        warm=series.trend(cold=False),
        cold=series.trend(cold=True),
        duration_chart=time_chart(scope, page, "seconds"),
        compile_chart=time_chart(scope, page, "compile_seconds"),
        phase_chart=phase_chart(scope, page),
        memory_chart=memory_chart(scope, page),
        per_unit_chart=per_unit_chart(scope, page),
        cpu_chart=time_chart(scope, page, "cpu_seconds"),
        size_chart=count_chart(scope, page, GRAPH_SIZES),
        count_chart=count_chart(scope, page, BREAKS),
        readings=[(each, scope.repository.commit_url(each.run.sha)) for each in readings],
        findings=costed(scope, [[finding.pk] for finding in page.findings[:SHOWN_FINDINGS]]),
        elsewhere=in_other_jobs(scope, stream, item_id),
    )


@repository_view
def readings_csv(request: HttpRequest, scope: Scope, stream_id: int, item_id: int) -> StreamingHttpResponse:
    series = _read(scope, stream_id, item_id).series
    own = ("outcome", "cold", *FIELDS, "partly_cached")
    cells = attrgetter("job.started", "run.sha", "run.number", "job.run.attempt", "job.name", *own)
    phases = [name for name in PHASES if any(name in reading.phases for reading in series.readings)]
    header = ("started", "sha", "run", "attempt", "job", *own, *phases)
    rows = ((*cells(reading), *map(reading.phases.get, phases)) for reading in series.readings)
    return csv_response(series.name, header, rows)


def _read(scope: Scope, stream_id: int, item_id: int) -> ItemPage:
    page = read_item(scope, get_object_or_404(scope.repository.streams, pk=stream_id), item_id)
    if not page:
        raise Http404
    return page
