"""A build's time as nested boxes. A click opens a box."""

from collections.abc import Iterator
from itertools import count

import plotly.graph_objects as go

from dashboard.charts.figures import Figure, color, hover, numbers, plain
from dashboard.queries.build_costs import Box
from dashboard.units import duration

_PIXELS = 560
_SHOWN_LEVELS = 5
_SHADES = {
    "folder": "sunken",
    "unit": "accent-soft",
    "header": "series-1",
    "template": "series-2",
    "backend": "series-3",
}


def build_treemap(root: Box) -> Figure:
    numbering = count()

    def walk(box: Box, parent: str) -> Iterator[tuple[str, str, Box]]:
        yield (key := str(next(numbering))), parent, box
        for child in box.children:
            yield from walk(child, key)

    keys, parents, boxes = zip(*walk(root, ""), strict=True)
    trace = go.Treemap(
        ids=keys,
        parents=parents,
        labels=[plain(_label(box), 40) for box in boxes],
        # What is left beside its children, since rounding can take their sum past the whole.
        values=numbers(max(box.seconds - sum(child.seconds for child in box.children), 0) for box in boxes),
        hovertext=[hover(b.name, f"{duration(b.seconds)}, {b.seconds / root.seconds:.1%} of the build") for b in boxes],
        hoverinfo="text",
        marker={
            "colors": [color(_SHADES[box.kind]) for box in boxes],
            "line": {"color": color("border"), "width": 1},
            "pad": {"t": 18, "l": 2, "r": 2, "b": 2},
        },
        tiling={"pad": 1},
        textfont={"size": 11},
        maxdepth=_SHOWN_LEVELS,
    )
    return Figure([trace], _PIXELS, margin={"t": 24, "l": 0, "r": 0, "b": 0})


def _label(box: Box) -> str:
    return f"{box.name} {duration(box.seconds)}" if box.kind == "folder" else box.name
