"""A repository's trend, commit by commit."""

import pandas as pd
import plotly.graph_objects as go

from dashboard import units
from dashboard.charts.figures import Figure, color, duration_axis, hover, instant, numbers, plain, series_style
from dashboard.charts.thinning import thin
from dashboard.queries.overview import Overview
from dashboard.queries.shared.scope import Scope
from ingest.models import Stream
from ingest.schema.results import Json

CHARTED_JOBS = 6
MOST_POINTS = 200


def job_times(scope: Scope, overview: Overview) -> Figure | None:
    """The wall time of the jobs that matter most, in the runs that finished."""
    runs = overview.runs
    traces = [
        _line(scope, row.stream, runs[runs["stream"] == row.stream.pk], series_style(index))
        for index, row in enumerate(overview.jobs[:CHARTED_JOBS])
    ]
    values = [value for trace in traces for value in trace.y]
    if not values:
        return None
    dates = {"type": "date", "ticks": "outside", "tickcolor": color("border")}
    return Figure(traces, 260, xaxis=dates, yaxis=duration_axis(values), showlegend=True)


def _line(scope: Scope, stream: Stream, runs: pd.DataFrame, style: Json) -> go.Scatter:
    places = thin(runs["wall"].tolist(), MOST_POINTS)
    jobs, seconds = (runs[name].to_numpy()[places].tolist() for name in ("job", "wall"))
    return go.Scatter(
        mode="lines+markers" if len(jobs) <= MOST_POINTS / 4 else "lines",
        name=plain(stream.name, 48),
        x=[instant(job.position) for job in jobs],
        y=numbers(seconds),
        hovertext=[
            hover(units.duration(wall), stream, f"{job.sha[:7]} · {job.position:%d %b, %H:%M}")
            for job, wall in zip(jobs, seconds, strict=True)
        ],
        customdata=[scope.url("runs", job.run) for job in jobs],
        **style,
    )
