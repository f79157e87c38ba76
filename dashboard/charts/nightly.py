"""Each suite and configuration's change, night by night."""

from collections.abc import Callable

import numpy as np
import plotly.graph_objects as go

from dashboard.charts.figures import Figure, color, hover, numbers, plain, uprights
from dashboard.queries.nightly.matrix import Matrix
from dashboard.queries.nightly.nights import Version
from dashboard.units import counted, percent_change
from ingest.models import Role, Run

FULL_CHANGE = 0.5  # from here on, the colour is no deeper
DRAWN_GROUPS = 60
NAMED_CHANGES = 3
_DATE_TICKS = 4
_ROW_PIXELS, _CELL_PIXELS = 42, 20


def nights_heat_map(
    matrix: Matrix,
    reference: np.ndarray,
    versions: list[dict[str, Version]],
    upgraded: list[int],
    night: int,
    address: Callable[[Run], str],
) -> Figure:
    """A cross marks a time-out, a ring a missing result, a dotted line a new version, and a frame the chosen night."""
    table = matrix.group_ratios(reference)[:DRAWN_GROUPS]
    names, ratios = table.index.tolist(), [numbers(row) for row in table.to_numpy().tolist()]
    timeouts, missing = (matrix.by_group(mask)[:DRAWN_GROUPS].to_numpy() for mask in (matrix.timed_out, matrix.missing))
    runs = [snapshot.run for snapshot in matrix.nights]
    nights = [*map(_describe, runs, versions)]
    heat = go.Heatmap(
        z=[numbers(None if ratio is None else ratio - 1 for ratio in row) for row in ratios],
        zmin=-FULL_CHANGE,
        zmax=FULL_CHANGE,
        colorscale=[[0, color("series-1")], [0.5, color("sunken")], [1, color("bad")]],
        colorbar={"tickformat": ".0%", "thickness": 8, "outlinewidth": 0, "xpad": 4},
        xgap=1,
        ygap=_ROW_PIXELS - _CELL_PIXELS,
        hoverongaps=False,
        hovertext=[
            [_say(name, *facts) for facts in zip(nights, *rows, strict=True)]
            for name, *rows in zip(names, ratios, timeouts.tolist(), missing.tolist(), strict=True)
        ],
        customdata=[[*map(address, runs)]] * len(names),
    )
    signs = [_signs(timeouts, "x-thin"), _signs(missing, "circle-open")]
    ticks = list(range(0, len(runs), -(-len(runs) // _DATE_TICKS)))
    axis = {"fixedrange": True, "showgrid": False, "zeroline": False}
    dates = {"tickvals": ticks, "ticktext": [f"{runs[tick].started:%b} {runs[tick].started.day}" for tick in ticks]}
    top, bottom = -0.8, len(names) - 0.5
    frame = {"type": "rect", "x0": night - 0.5, "x1": night + 0.5, "y0": top, "y1": bottom}
    return Figure(
        [heat, *signs, uprights([row - 0.5 for row in upgraded], top, bottom, "text"), _labels(names)],
        height=52 + _ROW_PIXELS * len(names),
        margin={"b": 32},
        showlegend=False,
        shapes=[frame | {"line": {"color": color("text"), "width": 1.5}}],
        xaxis=axis | dates | {"range": [-0.6, len(runs) - 0.4]},
        yaxis=axis | {"visible": False, "range": [bottom, top]},
    )


def _labels(names: list[str]) -> go.Scatter:
    """Each in the gap above its row, so that the map has the whole width, even on a phone."""
    return go.Scatter(
        mode="text",
        x=[-0.5] * len(names),
        y=[row - _CELL_PIXELS / _ROW_PIXELS for row in range(len(names))],
        text=[*map(plain, names)],
        textposition="middle right",
        textfont={"size": 11, "shadow": "auto"},
        hoverinfo="skip",
    )


def _signs(counts: np.ndarray, symbol: str) -> go.Scatter:
    rows, nights = np.nonzero(counts)
    marker = {"symbol": symbol, "size": 7, "color": color("text"), "line": {"color": color("text"), "width": 1.5}}
    return go.Scatter(mode="markers", x=nights.tolist(), y=rows.tolist(), hoverinfo="skip", marker=marker)


def _describe(run: Run, versions: dict[str, Version]) -> list[str]:
    """When the night was, then what changed."""
    moved = [f"{key}: {version.was} → {version.value}" for key, version in versions.items() if version.was]
    return [f"{run.started:%d %b}{'' if run.role == Role.HISTORY else ', on demand'}", *moved[:NAMED_CHANGES]]


def _say(name: str, night: list[str], ratio: float | None, timeouts: int, missing: int) -> str:
    troubles = timeouts and counted(timeouts, "time-out"), missing and counted(missing, "missing result")
    return hover(name, f"{night[0]}: {percent_change(1, ratio)}", *troubles, *night[1:])
