"""A job's times, run by run."""

from collections.abc import Iterable

import pandas as pd
import plotly.graph_objects as go

from dashboard import units
from dashboard.charts.figures import Figure, duration_axis, hover, series_style
from dashboard.charts.item import state_style
from dashboard.charts.run_axis import MARK_AXIS, RunAxis
from dashboard.facts.snapshots import Snapshot
from dashboard.models import Finding
from dashboard.queries.shared.scope import Scope
from dashboard.queries.shared.trends import known
from ingest.schema.results import Json

LINES = {"wall": "Wall time", "compile": "Compile time", "queued": "Queue time", "cold_build": "Cold build cost"}


def times_chart(scope: Scope, parts: list[Snapshot], runs: pd.DataFrame, findings: Iterable[Finding]) -> Figure | None:
    """`runs` is `by_run` of `parts`. One that did not end well is a cross, and in no line."""
    axis = RunAxis([part.run for part in parts])
    notes = [*map(_note, parts, map(known, runs["hit_rate"].tolist()))]

    def line(name: str, seconds: "pd.Series[float]", style: Json) -> go.Scatter:
        timed = zip(seconds.dropna().index.tolist(), seconds.dropna().tolist(), strict=True)
        points = [(at, value, hover(f"{name} {units.duration(value)}", notes[at])) for at, value in timed]
        return axis.line(name, points, lambda place: scope.url("runs", parts[place].run.pk), style)

    series = [(name, runs[column], series_style(index)) for index, (column, name) in enumerate(LINES.items())]
    series.append(("Did not end well", runs["elapsed"].mask(runs["finished"]), state_style("Failed")))
    lines = [line(name, seconds, style) for name, seconds, style in series if seconds.notna().any()]
    if not lines:
        return None
    marks = axis.finding_marks(findings, scope.url)
    up = duration_axis(value for line in lines for value in line.y)
    return Figure(lines + marks, xaxis=axis.layout(), yaxis=up, yaxis2=MARK_AXIS, showlegend=True)


def _note(part: Snapshot, hit_rate: float | None) -> str:
    return ", ".join(filter(None, [part.conclusion, "" if hit_rate is None else f"{hit_rate:.0%} cache hits"]))
