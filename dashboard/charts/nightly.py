"""Each suite and configuration's change, night by night."""

from collections.abc import Callable

import numpy as np

from dashboard.charts.figures import color, figure, hover, numbers, plain
from dashboard.queries.nightly import Matrix, Version, upgrades
from dashboard.units import counted, percent_change
from ingest.models import Role, Run
from ingest.results import Json

FULL_CHANGE = 0.5  # from here on, the colour is no deeper
DRAWN_GROUPS = 60
NAMED_CHANGES = 3
_DATE_TICKS = 5


def nights_heat_map(
    matrix: Matrix, reference: np.ndarray, versions: list[dict[str, Version]], night: int, address: Callable[[Run], str]
) -> Json:
    """A cross marks a time-out, a dotted line a new version, and a frame the chosen night."""
    groups = dict(list(matrix.groups.items())[:DRAWN_GROUPS])
    names = [" · ".join(filter(None, [suite, *configuration])) or "All models" for suite, configuration in groups]
    ratios = [matrix.ratios(reference, columns) for columns in groups.values()]
    timeouts = [matrix.timeouts(columns) for columns in groups.values()]
    runs = [snapshot.run for snapshot in matrix.nights]
    heat = {
        "type": "heatmap",
        "z": [numbers(None if ratio is None else ratio - 1 for ratio in row) for row in ratios],
        "zmin": -FULL_CHANGE,
        "zmax": FULL_CHANGE,
        "colorscale": [[0, color("series-1")], [0.5, color("sunken")], [1, color("bad")]],
        "colorbar": {"tickformat": ".0%", "thickness": 8, "outlinewidth": 0, "xpad": 4},
        "xgap": 1,
        "ygap": 2,
        "hoverongaps": False,
        "hovertext": [
            [_say(name, *facts) for facts in zip(runs, row, late, versions, strict=True)]
            for name, row, late in zip(names, ratios, timeouts, strict=True)
        ],
        "customdata": [[*map(address, runs)]] * len(groups),
    }
    ys, xs = np.nonzero(np.array(timeouts))
    crosses: Json = {"mode": "markers", "x": xs.tolist(), "y": ys.tolist(), "hoverinfo": "skip"}
    crosses["marker"] = {"symbol": "x-thin", "size": 7, "line": {"color": color("text"), "width": 1.5}}
    marked = sorted({row - 0.5 for row, _ in upgrades(matrix.nights, versions)})
    ticks = list(range(0, len(runs), -(-len(runs) // _DATE_TICKS)))
    axis = {"fixedrange": True, "showgrid": False, "zeroline": False}
    dates = {"tickvals": ticks, "ticktext": [f"{runs[tick].started:%b} {runs[tick].started.day}" for tick in ticks]}
    rows = {"tickvals": list(range(len(names))), "ticktext": [_label(name) for name in names]}
    return figure(
        [heat, crosses],
        height=max(60 + 32 * len(groups), 160),
        showlegend=False,
        shapes=[*(_upright("line", x, x, "dot") for x in marked), _upright("rect", night - 0.5, night + 0.5, "solid")],
        xaxis=axis | dates | {"range": [-0.6, len(runs) - 0.4]},
        yaxis=axis | rows | {"range": [len(names) - 0.5, -0.5]},
    )


def _label(name: str) -> str:
    """On two lines, to leave a phone some room for the map."""
    words = name.split(" · ")
    return "<br>".join(plain(" · ".join(line), 30) for line in (words[:2], words[2:]) if line)


def _say(name: str, run: Run, ratio: float | None, timeouts: int, versions: dict[str, Version]) -> str:
    when = f"{run.started:%d %b}{'' if run.role == Role.HISTORY else ', on demand'}"
    moved = [f"{key}: {version.was} → {version.value}" for key, version in versions.items() if version.was]
    return hover(
        name, f"{when}: {percent_change(1, ratio)}", timeouts and counted(timeouts, "time-out"), *moved[:NAMED_CHANGES]
    )


def _upright(kind: str, left: float, right: float, dash: str) -> Json:
    line = {"color": color("text"), "width": 1.5, "dash": dash}
    return {"type": kind, "x0": left, "x1": right, "yref": "paper", "y0": 0, "y1": 1, "line": line}
