"""Where an item's compile time went, run by run, for any compiler whose phases are in the table of metrics."""

import plotly.graph_objects as go

from dashboard import units
from dashboard.charts.figures import SERIES_COLORS, Figure, color, duration_axis, hover, numbers
from dashboard.charts.run_axis import RunAxis
from dashboard.queries.item import ItemPage
from dashboard.queries.shared.scope import Scope
from ingest.schema.metrics import METRICS, PHASES


def phase_chart(scope: Scope, page: ItemPage) -> Figure | None:
    """None unless some phase ever took time."""
    readings = [reading for reading in page.series.readings if reading.phases]
    phases = [name for name in PHASES if any(reading.phases.get(name) for reading in readings)]
    if not phases:
        return None
    axis = RunAxis([part.run for part in page.sample.parts])
    addresses = [scope.url("runs", reading.job.run_id, job=reading.job.pk) for reading in readings]
    bars = []
    for index, name in enumerate(phases):
        title, seconds = METRICS[name].title, [reading.phases.get(name, 0) for reading in readings]
        texts = [
            hover(f"{title}: {units.duration(value)}", axis.descriptions[reading.row])
            for value, reading in zip(seconds, readings, strict=True)
        ]
        marker = {"color": color(f"series-{index % SERIES_COLORS + 1}"), "line": {"width": 0}}
        rows = [reading.row for reading in readings]
        bars.append(
            go.Bar(
                name=title, x=rows, y=numbers(seconds), hovertext=texts, customdata=addresses, marker=marker, width=0.8
            )
        )
    height = duration_axis(sum(reading.phases.values()) for reading in readings)
    return Figure(
        bars, barmode="stack", xaxis=axis.layout(), yaxis=height, showlegend=True, legend={"traceorder": "normal"}
    )
