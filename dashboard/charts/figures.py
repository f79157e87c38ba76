"""What every figure shares. `static/compilewatch/charts.js` draws them.

A colour is a CSS token, from `color`, so that it follows the theme. A point whose `customdata` is an address on this
site opens it when clicked. Plotly reads a little HTML in all text, so users' words must go through `plain` or `hover`.

Plotly takes a millisecond or two to validate each trace, shape or annotation, so draw many like things as one trace.
"""

import html
import math
from collections.abc import Iterable, Sequence
from datetime import datetime

import plotly.graph_objects as go
from plotly.basedatatypes import BaseTraceType

from dashboard import units
from ingest.schema.results import Json

SERIES_COLORS = 8
_DASHES = ("solid", "dash", "dot", "dashdot")
_SYMBOLS = ("circle", "square", "diamond", "triangle-up", "cross", "x", "star", "triangle-down")
_TIME_STEPS = (
    *(0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10, 15, 30),
    *(60 * minutes for minutes in (1, 2, 5, 10, 15, 30, 60, 120, 300, 600)),
)
_MOST_TICKS = 5


class Figure:
    """Plotly's traces and layout. `go.Figure` would check each value again and copy it twice, at triple the cost."""

    def __init__(self, traces: Sequence[BaseTraceType], height: int = 280, **layout: object) -> None:
        self.traces, self.layout = traces, go.Layout(height=height, **layout)

    def to_dict(self) -> Json:
        return {"data": [trace.to_plotly_json() for trace in self.traces], "layout": self.layout.to_plotly_json()}


def color(token: str) -> str:
    """A token of `tokens.css`, such as `accent`, `bad`, `cold` or a cause."""
    return f"var(--{token})"


def series_style(index: int) -> Json:
    """Arguments for `go.Scatter` that tell one line from its neighbours by colour, marker and dash."""
    shade = color(f"series-{index % SERIES_COLORS + 1}")
    return {
        "line": {"color": shade, "width": 1.75, "dash": _DASHES[index // SERIES_COLORS % len(_DASHES)]},
        "marker": {"color": shade, "size": 5, "symbol": _SYMBOLS[index % len(_SYMBOLS)]},
    }


def plain(text: object, limit: int = 90) -> str:
    """Text that Plotly shows as it is. A long name keeps its end, which says the most."""
    shown = str(text)
    return html.escape(shown if len(shown) <= limit else f"…{shown[1 - limit :]}", quote=False)


def hover(title: object, *lines: object) -> str:
    """For a trace's `hovertext`. Empty lines are left out."""
    return "<br>".join([f"<b>{plain(title)}</b>", *(plain(line) for line in lines if line)])


def instant(moment: datetime) -> str:
    return moment.strftime("%Y-%m-%d %H:%M:%S")


def numbers(values: Iterable[float | None]) -> list[float | None]:
    """JSON has no NaN; None leaves a gap."""
    return [None if value is None or not math.isfinite(value) else round(float(value), 3) for value in values]


def duration_axis(values: Iterable[float | None], **more: object) -> Json:
    """An axis that holds zero and all of `values`, with ticks such as `2m 30s`."""
    known = [0, *(value for value in numbers(values) if value is not None)]
    low, high = min(known), max(known)
    least = ((high - low) or 1) / _MOST_TICKS
    step = next((step for step in _TIME_STEPS if step >= least), math.ceil(least / 36_000) * 36_000)
    ticks = [step * index for index in range(math.floor(low / step), math.ceil(high / step) + 2)]
    return {"tickvals": ticks, "ticktext": [*map(_tick, ticks)], "rangemode": "tozero", "fixedrange": True} | more


def size_axis(values: Iterable[float]) -> Json:
    """From zero, with ticks such as `256 MB`."""
    high = max(1, *values)
    step = 2 ** max(math.ceil(math.log2(high / _MOST_TICKS)), 0)
    ticks = [step * index for index in range(math.ceil(high / step) + 2)]
    return {"tickvals": ticks, "ticktext": [*map(units.size, ticks)], "rangemode": "tozero", "fixedrange": True}


def uprights(places: Iterable[float], low: float, high: float, token: str, **more: object) -> go.Scatter:
    """A dotted vertical line at each place."""
    ends = [(x, y) for place in places for x, y in ((place, low), (place, high), (None, None))]
    return go.Scatter(
        x=[x for x, _ in ends],
        y=[y for _, y in ends],
        mode="lines",
        line={"color": color(token), "width": 1.25, "dash": "dot"},
        hoverinfo="skip",
        showlegend=False,
        **more,
    )


def _tick(seconds: float) -> str:
    return units.duration(seconds).removesuffix(" 00s").removesuffix(" 00m").replace(".0 s", " s")
