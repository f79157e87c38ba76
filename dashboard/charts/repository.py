"""A repository's trend, commit by commit."""

import plotly.graph_objects as go

from dashboard import units
from dashboard.charts.figures import color, duration_axis, figure, hover, instant, numbers, plain, series_style
from dashboard.charts.thinning import thin
from dashboard.queries.repository import JobRow
from dashboard.queries.scope import Scope
from ingest.schema.results import Json

CHARTED_JOBS = 6
MOST_POINTS = 200


def job_times(scope: Scope, rows: list[JobRow]) -> go.Figure | None:
    """The wall time of the jobs that matter most."""
    traces = [_line(scope, row, series_style(index)) for index, row in enumerate(rows[:CHARTED_JOBS])]
    values = [value for trace in traces for value in trace.y]
    if not values:
        return None
    dates = {"type": "date", "ticks": "outside", "tickcolor": color("border")}
    return figure(traces, 260, xaxis=dates, yaxis=duration_axis(values), showlegend=True)


def _line(scope: Scope, row: JobRow, style: Json) -> go.Scatter:
    runs = [row.runs[place] for place in thin([run.wall_seconds() for run in row.runs], MOST_POINTS)]
    return go.Scatter(
        mode="lines+markers" if len(runs) <= MOST_POINTS / 4 else "lines",
        name=plain(row.stream.name, 48),
        x=[instant(run.last.position) for run in runs],
        y=numbers(run.wall_seconds() for run in runs),
        hovertext=[
            hover(
                units.duration(run.wall_seconds()), row.stream, f"{run.last.sha[:7]} · {run.last.position:%d %b, %H:%M}"
            )
            for run in runs
        ],
        customdata=[scope.url("runs", run.last.run) for run in runs],
        **style,
    )
