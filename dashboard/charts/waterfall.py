"""Where the seconds went between two runs."""

from itertools import accumulate, pairwise

import plotly.graph_objects as go

from dashboard.analysis.model.events import PARTS
from dashboard.charts.figures import Figure, color, duration_axis, hover, numbers
from dashboard.queries.compare.pairs import PairSums
from dashboard.units import delta, duration

LEAST_SECONDS = 0.05


def waterfall(totals: PairSums) -> Figure | None:
    """Drawn across, so that its labels fit on a phone. A part that is next to nothing is left out."""
    if not totals.before and not totals.after:
        return None
    parts = {name: seconds for name, seconds in totals.breakdown.items() if abs(seconds) >= LEAST_SECONDS}
    levels = list(accumulate(parts.values(), initial=totals.before))
    names = ["Before", *map(str.capitalize, parts), "After"]
    text = [duration(totals.before), *map(delta, parts.values()), duration(totals.after)]
    shades = ["muted", *(name if name in PARTS else "unexplained" for name in parts), "muted"]
    bars = go.Bar(
        orientation="h",
        y=names,
        base=numbers([0, *map(min, levels, levels[1:]), 0]),
        x=numbers([totals.before, *map(abs, parts.values()), totals.after]),
        marker={"color": [*map(color, shades)], "line": {"color": [*map(color, shades)], "width": 1}},
        text=text,
        textposition="outside",
        textfont={"color": color("text")},
        cliponaxis=False,
        hovertext=[*map(hover, names, text)],
    )
    steps = go.Scatter(
        mode="lines",
        x=numbers(x for level in levels for x in (level, level, None)),
        y=[y for above, below in pairwise(names) for y in (above, below, None)],
        line={"color": color("muted"), "width": 1, "dash": "dot"},
        hoverinfo="skip",
    )
    return Figure(
        [bars, steps],
        height=50 + 36 * len(names),
        bargap=0.35,
        showlegend=False,
        margin={"r": 72},
        xaxis=duration_axis([*levels, totals.after], showgrid=True, range=[0, max(*levels, totals.after) * 1.01]),
        yaxis={"autorange": "reversed", "showgrid": False, "fixedrange": True, "tickfont": {"color": color("text")}},
    )
