"""The picture that goes with a finding."""

from collections.abc import Callable
from functools import partial

import numpy as np
import plotly.graph_objects as go

from dashboard import units
from dashboard.analysis.model.compiles.pairs import MEMORY
from dashboard.charts.figures import Figure, color, duration_axis, hover, numbers, plain, series_style, size_axis
from dashboard.charts.item import count_axis, state_style, stepped
from dashboard.charts.run_axis import RunAxis
from dashboard.queries.finding import Evidence
from dashboard.queries.shards import shard_seconds
from dashboard.queries.shared.scope import Scope
from dashboard.queries.shared.totals import runs_of_snapshots
from ingest.schema.columns import OUTCOME_NAMES
from ingest.schema.metrics import Unit
from ingest.schema.names import source_of
from ingest.schema.results import Json

TIME_TYPES = ("regression", "improvement", "drift")

_AXES: dict[Unit, Callable[[list[float]], Json]] = {
    Unit.SECONDS: duration_axis,
    Unit.COUNT: lambda values: count_axis(max(values)),
    Unit.BYTES: size_axis,
}

Lines = list[tuple[str, list[float | None]]]


def evidence_chart(scope: Scope, evidence: Evidence) -> tuple[str, Figure | None]:
    """Its title, and the figure: the series in which the finding shows best, around the run where it began."""
    finding = evidence.finding
    if not evidence.parts:
        return "", None
    if finding.type == "graph-breaks" and (lines := _item_lines(evidence, _breaks(evidence))):
        return finding.title, _figure(scope, evidence, lines, Unit.COUNT)
    if finding.type == "memory" and (lines := _item_lines(evidence, evidence.history.number(MEMORY))):
        return "Peak memory of each compile", _figure(scope, evidence, lines, Unit.BYTES)
    if finding.type == "slow-shard" and (lines := _shard_lines(evidence)):
        return "Each shard's wall time", _figure(scope, evidence, lines)
    lines = _item_lines(evidence, evidence.history.cost())
    if finding.type == "bottleneck" or "split" in finding.evidence or not lines:
        wall: Lines = [("The whole job", numbers(runs_of_snapshots(evidence.parts)["wall"]))]
        return "The job's wall time", _figure(scope, evidence, wall + lines)
    measure = "Time"
    if finding.type in TIME_TYPES and finding.cause != "cache" and not finding.evidence.get("stopped_hitting"):
        seconds, name = evidence.like_for_like()
        if alike := _item_lines(evidence, seconds):
            lines, measure = alike, name
    whose = f" of the {len(lines)} items most affected" if len(finding.items) > len(lines) else ", run by run"
    return measure + whose, _figure(scope, evidence, lines)


def _breaks(evidence: Evidence) -> np.ndarray:
    counts = np.stack([evidence.history.number(name) for name in ("graph_breaks", "recompiles")])
    return np.where(np.isnan(counts).all(axis=0), np.nan, np.nansum(counts, axis=0))


def _item_lines(evidence: Evidence, values: np.ndarray) -> Lines:
    columns = {item: column for column, item in enumerate(evidence.history.items.tolist())}
    charted = [change for change in evidence.charted_items if change["item"] in columns]
    lines = [(_short_name(change, charted), numbers(values[:, columns[change["item"]]])) for change in charted]
    return [(name, series) for name, series in lines if any(value is not None for value in series)]


def _short_name(change: Json, charted: list[Json]) -> str:
    """Without its path, and with only the params that tell it from its namesakes."""
    path, bracket, parameters = source_of(change["name"]).partition("[")
    name = path.rpartition("::")[2].rpartition("/")[2] + bracket + parameters
    namesakes = [other.get("params") or {} for other in charted if other["name"] == change["name"]]
    params = (change.get("params") or {}).items()
    return " · ".join([name, *(value for key, value in params if any(value != own.get(key) for own in namesakes))])


def _shard_lines(evidence: Evidence) -> Lines:
    return [(f"Shard {shard}", numbers(seconds)) for shard, seconds in shard_seconds(evidence.parts).items()]


def _figure(scope: Scope, evidence: Evidence, lines: Lines, unit: Unit = Unit.SECONDS) -> Figure | None:
    values = [value for _, series in lines for value in series if value is not None]
    if not values:
        return None
    axis = RunAxis([part.run for part in evidence.parts])
    say, counts = partial(units.quantity, unit=unit), unit is not Unit.SECONDS

    def address(place: int) -> str:
        return scope.url("runs", axis.runs[place].pk, stream=evidence.finding.stream_id)

    traces = [
        axis.line(
            plain(name, 48),
            [(place, value, hover(say(value), name)) for place, value in enumerate(series)],
            address,
            _style(index, series, counts),
        )
        for index, (name, series) in enumerate(lines)
    ]
    if evidence.finding.type == "failure":
        traces.append(axis.line("Failed", _failures(evidence), address, state_style("Failed")))
    up = _AXES[unit](values)
    return Figure(traces, 320, xaxis=axis.layout(), yaxis=up, shapes=_stretch(evidence, axis), showlegend=True)


def _failures(evidence: Evidence) -> list[tuple[int, float | None, str]]:
    """One that has no time is marked on the axis."""
    history = evidence.history
    failing = history.failing() & np.isin(history.items, [change["item"] for change in evidence.charted_items])
    seconds = np.nan_to_num(history.cost())
    return [
        (row, float(seconds[row, column]), hover(OUTCOME_NAMES[history.outcomes[row, column]], history.names[column]))
        for row, column in np.argwhere(failing).tolist()
    ]


def _style(index: int, series: list[float | None], counts: bool) -> Json:
    """A slope between far-apart points, such as a test's rare cold runs, would look like a creep."""
    if 2 * series.count(None) > len(series):
        return stepped(series_style(index), "hv")
    return stepped(series_style(index)) if counts else series_style(index)


def _stretch(evidence: Evidence, axis: RunAxis) -> list[go.layout.Shape]:
    """Shades the runs that the finding spans."""
    finding = evidence.finding
    first = axis.place_of(finding.first_run)
    if first is None:
        return []
    better = finding.type == "improvement"
    end = axis.place_of(finding.end_run) if finding.end_run and not better else None
    shade, start = color("good" if better else "bad"), first - 0.5
    label = f"#{finding.pull}" if finding.pull else finding.first_run.sha[:7]
    placed = {"textposition": "end", "textangle": 0, "xanchor": "right", "yanchor": "top"}
    upright = partial(go.layout.Shape, x0=start, yref="paper", y0=0, y1=1, layer="below")
    return [
        upright(type="rect", x1=(end or len(axis.runs)) - 0.5, fillcolor=shade, opacity=0.07, line={"width": 0}),
        upright(
            type="line",
            x1=start,
            line={"color": shade, "width": 1.25, "dash": "dot"},
            label=placed | {"text": plain(f"{label} " if first else ""), "font": {"size": 11, "color": shade}},
        ),
    ]
