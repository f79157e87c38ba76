"""Where the seconds went between two runs."""

from itertools import accumulate

from dashboard.analysis.model.events import PARTS
from dashboard.charts.figures import color, duration_axis, figure, hover, numbers
from dashboard.queries.comparison import PairSums
from dashboard.units import delta, duration
from ingest.schema.results import Json

LEAST_SECONDS = 0.05


def waterfall(totals: PairSums) -> Json | None:
    """Drawn across, so that its labels fit on a phone. A part that is next to nothing is left out."""
    if not totals.before and not totals.after:
        return None
    parts = {name: seconds for name, seconds in totals.breakdown.items() if abs(seconds) >= LEAST_SECONDS}
    levels = list(accumulate(parts.values(), initial=totals.before))
    names = ["Before", *map(str.capitalize, parts), "After"]
    text = [duration(totals.before), *map(delta, parts.values()), duration(totals.after)]
    shades = ["muted", *(name if name in PARTS else "unexplained" for name in parts), "muted"]
    bars = {
        "type": "bar",
        "orientation": "h",
        "y": names,
        "base": numbers([0, *map(min, levels, levels[1:]), 0]),
        "x": numbers([totals.before, *map(abs, parts.values()), totals.after]),
        "marker": {"color": [*map(color, shades)], "line": {"color": [*map(color, shades)], "width": 1}},
        "text": text,
        "textposition": "outside",
        "textfont": {"color": color("text")},
        "cliponaxis": False,
        "hovertext": [*map(hover, names, text)],
    }
    line = {"type": "line", "layer": "below", "line": {"color": color("muted"), "width": 1, "dash": "dot"}}
    return figure(
        [bars],
        height=50 + 36 * len(names),
        bargap=0.35,
        margin={"r": 72},
        shapes=[line | {"x0": level, "x1": level, "y0": row, "y1": row + 1} for row, level in enumerate(levels)],
        xaxis=duration_axis([*levels, totals.after], showgrid=True, range=[0, max(*levels, totals.after) * 1.01]),
        yaxis={"autorange": "reversed", "showgrid": False, "fixedrange": True, "tickfont": {"color": color("text")}},
    )
