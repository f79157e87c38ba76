"""An item's times and counts, run by run."""

from collections.abc import Callable

import plotly.graph_objects as go

from dashboard import units
from dashboard.charts.figures import Figure, color, duration_axis, hover, numbers, series_style
from dashboard.charts.run_axis import MARK_AXIS, Mark, RunAxis
from dashboard.findings.like_for_like import Band
from dashboard.queries.item import ItemPage, ItemRun
from dashboard.queries.shared.scope import Scope
from ingest.schema.metrics import METRICS
from ingest.schema.results import Json

BREAKS = ("graph_breaks", "recompiles")
GRAPH_SIZES = ("graph_nodes", "guards", "kernels")
_STATES = {
    "Runs": ("series-1", "circle"),
    "Warm": ("warm", "circle"),
    "Cold": ("cold", "square"),
    "Failed": ("bad", "x"),
}


def time_chart(scope: Scope, page: ItemPage, field: str) -> Figure | None:
    """`field` is one of the item's times. Cold and warm runs are series of their own."""
    series = page.series
    if not series.measures(field):
        return None
    axis = RunAxis([part.run for part in page.sample.parts])
    warm = "Warm" if series.has_cold else "Runs"
    groups: dict[str, list[ItemRun]] = {warm: [], "Cold": [], "Failed": []}
    for reading in series.readings:
        if reading.outcome != "skipped":
            groups["Failed" if reading.failed else "Cold" if reading.cold else warm].append(reading)
    lines = [
        axis.line(
            name,
            [(reading.row, _height(reading, field), _describe(reading, field)) for reading in readings],
            run_address(scope, page),
            state_style(name, joined=len(readings) == max(map(len, groups.values()))),
        )
        for name, readings in groups.items()
        if readings
    ]
    bands = _bands(page, {False: groups[warm], True: groups["Cold"]}) if field == series.judged else []
    seconds = duration_axis(value for trace in lines + bands for value in trace.y)
    layout: Json = {"xaxis": axis.layout(), "yaxis": seconds, "yaxis2": MARK_AXIS, "legend": {"traceorder": "normal"}}
    return Figure(bands + lines + _marks(scope, page, axis), showlegend=True, **layout)


def count_chart(scope: Scope, page: ItemPage, fields: tuple[str, ...]) -> Figure | None:
    """None unless the item ever had any of these."""
    readings = page.series.readings
    highest = max((getattr(reading, field) or 0 for reading in readings for field in fields), default=0)
    if not highest:
        return None
    axis, lines = RunAxis([part.run for part in page.sample.parts]), []
    for index, field in enumerate(filter(page.series.measures, fields)):
        name, counts = METRICS[field].title, [(reading.row, getattr(reading, field)) for reading in readings]
        points = [(row, count, hover(f"{name}: {count or 0:,.0f}")) for row, count in counts]
        lines.append(axis.line(name, points, run_address(scope, page), stepped(series_style(index))))
    return Figure(lines, 200, xaxis=axis.layout(), yaxis=count_axis(highest), showlegend=True)


def stepped(style: Json, shape: str = "hvh") -> Json:
    return style | {"line": style["line"] | {"shape": shape}}


def count_axis(highest: float) -> Json:
    return {"rangemode": "tozero", "fixedrange": True, "dtick": 1 if highest < 6 else None}


def run_address(scope: Scope, page: ItemPage) -> Callable[[int], str]:
    jobs = {reading.row: reading.job for reading in page.series.readings}
    return lambda row: scope.url("runs", jobs[row].run_id, job=jobs[row].pk)


def _height(reading: ItemRun, field: str) -> float | None:
    """A time-out often has no time, and is then marked on the axis."""
    value: float | None = getattr(reading, field)
    return 0 if value is None and reading.failed else value


def state_style(group: str, joined: bool = False) -> Json:
    token, symbol = _STATES[group]
    style: Json = {"line": {"color": color(token), "width": 1.5}, "marker": {"color": color(token), "symbol": symbol}}
    style["marker"]["size"] = 5 if joined else 8
    return style if joined and group != "Failed" else style | {"mode": "markers"}


def _describe(reading: ItemRun, field: str) -> str:
    counted = reading.cache_hits is not None or reading.cache_misses is not None
    cache = counted and f"{reading.cache_hits or 0:.0f} cache hits, {reading.cache_misses or 0:.0f} misses"
    return hover(units.duration(getattr(reading, field)), reading.failed and reading.outcome, cache)


def _bands(page: ItemPage, by_coldness: dict[bool, list[ItemRun]]) -> list[go.Scatter]:
    """Each from the first to the last run in its state."""
    spans = [(band, own) for cold, band in page.series.bands.items() if (own := by_coldness[cold])]
    return [_band(band, range(own[0].row, own[-1].row + 1), not index) for index, (band, own) in enumerate(spans)]


def _band(band: Band, rows: range, in_legend: bool) -> go.Scatter:
    known = [row for row in rows if band.expected[row] == band.expected[row]]
    return go.Scatter(
        mode="none",
        name="Would pass",
        legendgroup="noise",
        legendrank=2000,
        showlegend=in_legend,
        x=known + known[::-1],
        y=numbers([*band.high[known], *band.low[known[::-1]]]),
        fill="toself",
        fillcolor=color("band"),
        hoverinfo="skip",
    )


def _marks(scope: Scope, page: ItemPage, axis: RunAxis) -> list[go.Scatter]:
    pins = [Mark(pin.run, f"{pin.run.sha[:7]} {pin.note}", scope.url("runs", pin.run_id)) for pin in page.pins]
    upgrades = [
        Mark(run, "; ".join(f"{d.key} {d.old} → {d.new}" for d in moved), scope.url("runs", run.pk))
        for run, moved in page.upgrades
    ]
    return [
        *axis.marks("Dependency change", upgrades, "runner", "diamond"),
        *axis.marks("Baseline pin", pins, "code", "square"),
        *axis.finding_marks(page.findings, scope.url),
    ]
