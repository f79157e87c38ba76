"""A run's jobs, and a build's units, against time."""

import textwrap
from collections.abc import Callable
from functools import partial

import plotly.graph_objects as go

from dashboard.charts.figures import Figure, color, duration_axis, hover, numbers, plain
from dashboard.queries.run import BuildTimeline, MeasuredItem
from dashboard.units import duration
from ingest.models import Job
from ingest.schema.conclusions import ended_well
from ingest.schema.names import source_of

DRAWN_JOBS = 60
_JOB_PIXELS = 32
_LANE_PIXELS = 20
_BUILD_PIXELS = 560
_LABEL_CHARS = 24


def jobs_timeline(jobs: list[Job], address: Callable[[Job], str]) -> Figure | None:
    """Of a large run, the longest jobs. A job that did not succeed says how it ended."""
    timed = sorted((job for job in jobs if job.seconds), key=lambda job: -(job.seconds or 0))[:DRAWN_JOBS]
    if not timed:
        return None
    timed.sort(key=lambda job: (job.started, job.name))
    origin = min(job.started.timestamp() - (job.queued_seconds or 0) for job in timed)
    starts = [job.started.timestamp() - origin for job in timed]
    queued = [job.queued_seconds or 0 for job in timed]
    failed = [not ended_well(job.conclusion) for job in timed]
    rows = list(range(len(timed)))
    bars = partial(go.Bar, orientation="h", y=rows, customdata=[*map(address, timed)])
    waiting = bars(
        name="Queued",
        base=numbers(start - wait for start, wait in zip(starts, queued, strict=True)),
        x=numbers(queued),
        marker={"color": color("unexplained")},
        hovertext=[hover(job.name, f"Queued for {duration(job.queued_seconds)}") for job in timed],
    )
    running = bars(
        name="Running",
        insidetextfont={"color": color("surface")},
        base=numbers(starts),
        x=numbers(job.seconds for job in timed),
        marker={"color": [color("bad" if bad else "series-1") for bad in failed]},
        text=[
            plain(f"{job.conclusion} · {duration(job.seconds)}" if bad else duration(job.seconds))
            for job, bad in zip(timed, failed, strict=True)
        ],
        hovertext=[hover(job.name, duration(job.seconds), job.conclusion, job.runner) for job in timed],
    )
    ends = [start + (job.seconds or 0) for start, job in zip(starts, timed, strict=True)]
    names = {"tickvals": rows, "ticktext": [_label(job.name) for job in timed]}
    return Figure(
        [waiting, running] if any(queued) else [running],
        height=70 + _JOB_PIXELS * len(timed),
        barmode="overlay",
        bargap=0.25,
        xaxis=duration_axis(ends, showgrid=True, fixedrange=False),
        yaxis=names | {"autorange": "reversed", "showgrid": False, "zeroline": False, "fixedrange": True},
    )


def build_timeline(build: BuildTimeline, address: Callable[[MeasuredItem], str]) -> Figure:
    """A lane for each unit that ran at once. Each bar has its name where that fits, as more do on zooming in."""
    placed = list(zip(build.units, build.lanes, strict=True))
    others = [pair for pair in placed if pair[0] not in build.limiting]
    ends = [(unit.start or 0) + (unit.seconds or 0) for unit in build.units]
    # An edge would hide a unit that took next to no time.
    least_edged = max(ends) / 200
    edge = {"color": color("surface"), "width": [int((unit.seconds or 0) > least_edged) for unit, _ in others]}
    traces = [_unit_bars(others, address, name="Units", marker={"color": color("series-1"), "line": edge})]
    if limiting := [pair for pair in placed if pair[0] in build.limiting]:
        traces.append(
            _unit_bars(
                limiting,
                address,
                name="Holds up the build",
                marker={"color": color("bad")},
                width=1,
                text=[plain(f"{_file_name(unit)} · {duration(unit.seconds)}", 60) for unit, _ in limiting],
            )
        )
    lanes = max(build.lanes) + 1
    return Figure(
        traces,
        height=70 + min(_LANE_PIXELS * lanes, _BUILD_PIXELS),
        barmode="overlay",
        bargap=0.15,
        uniformtext={"minsize": 9, "mode": "hide"},
        xaxis=duration_axis(ends, showgrid=True, fixedrange=False, range=[0, max(ends) * 1.01]),
        yaxis={"visible": False, "range": [lanes - 0.4, -0.6], "fixedrange": True},
    )


def _label(name: str) -> str:
    """On two short lines, to leave a phone some room for the bars."""
    lines = textwrap.wrap(name, _LABEL_CHARS) or [""]
    return "<br>".join(plain(line, _LABEL_CHARS) for line in (lines[0], " ".join(lines[1:])) if line)


def _file_name(unit: MeasuredItem) -> str:
    return source_of(unit.name).rpartition("/")[2]


def _unit_bars(
    placed: list[tuple[MeasuredItem, int]], address: Callable[[MeasuredItem], str], **style: object
) -> go.Bar:
    units = [unit for unit, _ in placed]
    style.setdefault("text", [plain(_file_name(unit), 40) for unit in units])
    return go.Bar(
        orientation="h",
        textposition="inside",
        textangle=0,
        insidetextanchor="middle",
        insidetextfont={"color": color("surface"), "size": 11},
        y=[lane for _, lane in placed],
        base=numbers(unit.start for unit in units),
        x=numbers(unit.seconds for unit in units),
        hovertext=[hover(source_of(u.name), f"{duration(u.seconds)}, from {duration(u.start)}") for u in units],
        customdata=[*map(address, units)],
        **style,
    )
