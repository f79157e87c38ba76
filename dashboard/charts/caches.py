"""A cache's hit rate, and the time that it saved and lost."""

from collections.abc import Callable

import plotly.graph_objects as go

from dashboard.charts.figures import (
    SERIES_COLORS,
    Figure,
    color,
    duration_axis,
    hover,
    instant,
    numbers,
    plain,
    series_style,
)
from dashboard.charts.thinning import thin
from dashboard.queries.caches import Service, seconds_by_day
from dashboard.units import duration
from ingest.models import Job
from ingest.schema.results import Json


def hit_rates(services: list[Service], address: Callable[[Job], str]) -> Figure | None:
    counted = [service for service in services if service.hit_rate is not None][:SERIES_COLORS]
    traces = [_rate_line(service, address, series_style(index)) for index, service in enumerate(counted)]
    axis = {"tickformat": ".0%", "range": [-0.04, 1.04], "fixedrange": True}
    return Figure(traces, height=260, yaxis=axis, xaxis={"type": "date"}, showlegend=True) if traces else None


def daily_balance(services: list[Service]) -> Figure | None:
    """Saved above the line and lost below it. One day alone would only repeat the totals."""
    days = seconds_by_day(services)
    if len({day for totals in days.values() for day in totals.index}) < 2:
        return None
    traces = [
        go.Bar(
            name=name,
            x=[day.isoformat() for day in days[cold].index],
            y=numbers(days[cold]),
            width=0.8 * 86_400_000,
            marker={"color": color(shade)},
            hovertext=[hover(f"{day:%d %b}", f"{name} {duration(abs(total))}") for day, total in days[cold].items()],
        )
        for cold, name, shade in ((False, "Saved", "good"), (True, "Lost", "bad"))
        if cold in days
    ]
    axis = duration_axis(total for trace in traces for total in trace.y)
    return Figure(traces, 260, barmode="relative", xaxis={"type": "date"}, yaxis=axis, showlegend=True)


def _rate_line(service: Service, address: Callable[[Job], str], style: Json) -> go.Scatter:
    uses = [service.uses[position] for position in thin([use.hit_rate for use in service.uses])]
    return go.Scatter(
        name=plain(service.stream.name, 40),
        mode="lines+markers",
        x=[instant(use.job.run.position) for use in uses],
        y=numbers(use.hit_rate for use in uses),
        hovertext=[
            hover(use.job.name, f"{use.hit_rate:.0%} hits at {use.job.run.sha[:7]}", duration(use.length or None))
            for use in uses
        ],
        customdata=[address(use.job) for use in uses],
        **style,
    )
