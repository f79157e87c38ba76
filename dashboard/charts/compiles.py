"""What only a real compile measures, run by run: a unit's memory, and what a header or template costs one unit."""

from dashboard import units
from dashboard.charts.figures import Figure, duration_axis, hover, series_style, size_axis
from dashboard.charts.item import run_address, stepped
from dashboard.charts.run_axis import RunAxis
from dashboard.queries.item import ItemPage
from dashboard.queries.shared.scope import Scope
from ingest.schema.results import Json


def memory_chart(scope: Scope, page: ItemPage) -> Figure | None:
    points = [
        (run.row, peak, hover(units.size(peak), run.cpu_seconds and f"{units.duration(run.cpu_seconds)} of CPU time"))
        for run in page.series.readings
        if (peak := run.peak_memory_bytes)
    ]
    return _line(scope, page, points, size_axis(peak for _, peak, _ in points)) if points else None


def per_unit_chart(scope: Scope, page: ItemPage) -> Figure | None:
    """Its total follows how many units missed the cache. This does not."""
    points = [
        (run.row, each, hover(units.duration(each), f"in each of {units.counted(int(run.units), 'unit')}"))
        for run in page.series.readings
        if run.units and (each := (run.seconds or 0) / run.units)
    ]
    return _line(scope, page, points, duration_axis(each for _, each, _ in points)) if points else None


def _line(scope: Scope, page: ItemPage, points: list[tuple[int, float, str]], up: Json) -> Figure:
    axis = RunAxis([part.run for part in page.sample.parts])
    line = axis.line("Compiles", [*points], run_address(scope, page), stepped(series_style(0), "hv"))
    return Figure([line], 220, xaxis=axis.layout(), yaxis=up)
