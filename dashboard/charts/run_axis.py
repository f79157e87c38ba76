"""An axis with a place for each run, in commit order, and the things that are marked along it."""

import textwrap
from bisect import bisect_left
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import plotly.graph_objects as go

from dashboard.charts.figures import color, hover, numbers, uprights
from dashboard.models import Finding
from ingest.models import Run
from ingest.schema.results import Json

TICKS = 6
MOST_MARKERS = 80  # with more points than this, a line's markers shrink
MARK_AXIS = {"overlaying": "y", "range": [0, 1], "visible": False, "fixedrange": True}
# Apart, so that a change and the upgrade that caused it can both be pointed at.
_MARK_HEIGHTS = {"triangle-up": 0.98, "triangle-down": 0.98, "diamond": 0.03, "square": 0.09}


@dataclass
class Mark:
    run: Run
    text: str
    url: str = ""


class RunAxis:
    def __init__(self, runs: Sequence[Run]) -> None:
        self.runs = runs
        self._places = {(run.workflow, run.key): place for place, run in enumerate(runs)}

    def place_of(self, run: Run) -> int | None:
        """A run that is not drawn takes the place of the next that is; None when it lies outside them all."""
        if (run.workflow, run.key) in self._places:
            return self._places[run.workflow, run.key]
        place = bisect_left(self.runs, run.position, key=lambda other: other.position)
        return place if 0 < place < len(self.runs) else None

    def layout(self) -> Json:
        count = len(self.runs)
        places = sorted({int((tick + 0.5) * count / TICKS) for tick in range(TICKS)})
        labels = [f"{self.runs[place].position:%d %b}<br>{self.runs[place].sha[:7]}" for place in places]
        margin = max(0.5, count / 100)
        ticks = {"tickvals": places, "ticktext": labels, "tickangle": 0, "ticks": "outside", "tickfont": {"size": 11}}
        return ticks | {
            "range": [-margin, count - 1 + margin],
            "zeroline": False,
            "tickcolor": color("border"),
        }

    def line(
        self, name: str, points: Iterable[tuple[int, float | None, str]], url: Callable[[int], str], style: Json
    ) -> go.Scatter:
        """Each point is a place, a value, and what to say of it."""
        known = [point for point in points if point[1] is not None]
        marker = style["marker"] | ({"size": 3} if len(known) > MOST_MARKERS and "mode" not in style else {})
        return go.Scatter(
            name=name,
            x=[place for place, _, _ in known],
            y=numbers(value for _, value, _ in known),
            hovertext=[f"{text}<br>{self.descriptions[place]}" for place, _, text in known],
            customdata=[url(place) for place, _, _ in known],
            cliponaxis=False,
            **{"mode": "lines+markers"} | style | {"marker": marker},
        )

    def marks(self, name: str, marks: Iterable[Mark], token: str, symbol: str) -> list[go.Scatter]:
        """Vertical lines, and a trace of symbols at their top which explains them. It needs `MARK_AXIS` as yaxis2."""
        placed = [(place, mark) for mark in marks if (place := self.place_of(mark.run)) is not None]
        if not placed:
            return []
        places = [place for place, _ in placed]
        symbols = go.Scatter(
            mode="markers",
            name=name,
            legendgroup=name,
            yaxis="y2",
            x=places,
            y=[_MARK_HEIGHTS[symbol]] * len(placed),
            hovertext=[hover(name, *_wrap(mark.text)) for _, mark in placed],
            customdata=[mark.url for _, mark in placed],
            marker={"color": color(token), "symbol": symbol, "size": 10},
            cliponaxis=False,
        )
        return [uprights(places, 0, 1, token, yaxis="y2", legendgroup=name), symbols]

    def finding_marks(self, findings: Iterable[Finding], url: Callable[..., str]) -> list[go.Scatter]:
        marks: dict[bool, list[Mark]] = {True: [], False: []}
        for finding in findings:
            mark = Mark(finding.first_run, finding.summary, url("findings", finding.pk))
            marks[finding.type == "improvement"].append(mark)
        worse = self.marks("Finding", marks[False], "bad", "triangle-up")
        return worse + self.marks("Improvement", marks[True], "good", "triangle-down")

    @cached_property
    def descriptions(self) -> list[str]:
        return [
            f"{f'#{run.pull} · ' if run.pull else ''}{run.sha[:7]} · {run.position:%d %b, %H:%M}" for run in self.runs
        ]


def _wrap(text: str) -> list[str]:
    return textwrap.wrap(text, 56, max_lines=6, placeholder="…")
