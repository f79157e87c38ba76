"""Each shard's time from run to run, and now against the plan."""

from collections.abc import Callable

import plotly.graph_objects as go

from dashboard.analysis.detectors.shards.plan import ShardPlan
from dashboard.charts.figures import Figure, color, duration_axis, hover, instant, numbers, series_style
from dashboard.charts.thinning import MAX_POINTS, thin
from dashboard.queries.shards import Balance
from dashboard.units import duration
from ingest.models import Run
from ingest.schema.results import Json


def balance_over_time(balance: Balance, address: Callable[[Run], str]) -> Figure:
    drawn = thin(balance.longest, MAX_POINTS // 2)
    runs = [balance.runs[row] for row in drawn]
    shared = {
        "mode": "lines+markers",
        "x": [instant(run.position) for run in runs],
        "customdata": [*map(address, runs)],
    }

    def line(name: str, every: list[float], style: Json) -> go.Scatter:
        seconds = numbers(every[row] for row in drawn)
        text = [hover(name, f"{duration(value)} at {run.sha[:7]}") for value, run in zip(seconds, runs, strict=True)]
        return go.Scatter(name=name, y=seconds, hovertext=text, **shared | style)

    traces = [
        line(f"Shard {shard}", seconds.tolist(), series_style(index))
        for index, (shard, seconds) in enumerate(balance.seconds.items())
    ]
    even = {"mode": "lines", "line": {"color": color("muted"), "width": 1.25, "dash": "dash"}}
    traces.append(line("Mean", balance.mean, even))
    return Figure(traces, 300, xaxis={"type": "date"}, yaxis=duration_axis(balance.longest))


def now_and_planned(plan: ShardPlan) -> Figure:
    names = [f"Shard {shard.shard}" for shard in plan.shards]
    now, planned = [shard.seconds_now for shard in plan.shards], [shard.seconds_planned for shard in plan.shards]
    traces = [
        go.Bar(
            orientation="h",
            name=label,
            y=names,
            x=numbers(seconds),
            marker={"color": color(shade)},
            text=[f"{duration(value)} {label.lower()}" for value in seconds],
            insidetextfont={"color": color("surface")},
            hoverinfo="skip",
        )
        for label, seconds, shade in (("Now", now, "muted"), ("Planned", planned, "series-1"))
    ]
    return Figure(
        traces,
        height=50 + 56 * len(names),
        showlegend=False,
        xaxis=duration_axis(now + planned, showgrid=True),
        yaxis={"autorange": "reversed", "showgrid": False, "fixedrange": True},
    )
