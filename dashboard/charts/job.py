"""A job's times, run by run."""

from collections.abc import Callable, Iterable

import plotly.graph_objects as go

from dashboard import units
from dashboard.charts.figures import duration_axis, figure, hover, series_style
from dashboard.charts.run_axis import MARK_AXIS, RunAxis
from dashboard.models import Finding
from dashboard.queries.job import RunTotals
from dashboard.queries.scope import Scope

LINES: dict[str, Callable[[RunTotals], float | None]] = {
    "Wall time": lambda run: run.wall_seconds,
    "Compile time": lambda run: run.compile_seconds,
    "Queue time": lambda run: run.queued_seconds,
}


def times_chart(scope: Scope, runs: list[RunTotals], findings: Iterable[Finding]) -> go.Figure | None:
    axis = RunAxis([run.run for run in runs])
    lines = [
        axis.line(
            name,
            [(at, read(run), hover(f"{name} {units.duration(read(run))}", run.note)) for at, run in enumerate(runs)],
            lambda place: scope.url("runs", runs[place].run.pk),
            series_style(index),
        )
        for index, (name, read) in enumerate(LINES.items())
    ]
    lines = [line for line in lines if line.x]
    if not lines:
        return None
    marks = axis.finding_marks(findings, scope.url)
    seconds = duration_axis(value for line in lines for value in line.y)
    return figure(lines + marks, xaxis=axis.layout(), yaxis=seconds, yaxis2=MARK_AXIS, showlegend=True)
