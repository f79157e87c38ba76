"""A trend small enough for a table's cell, as SVG."""

from collections.abc import Sequence
from html import escape

from django.utils.safestring import SafeString

from dashboard.charts.thinning import thin

WIDTH, HEIGHT, PADDING = 120, 28, 3
MAX_POINTS = 60
LEAST_SPAN = 0.5  # of the highest value, so that a little noise looks like a little


def sparkline(values: Sequence[float | None], label: str) -> SafeString:
    points = [(position, float(values[position] or 0)) for position in thin(values, MAX_POINTS)]
    if len(points) < 2:
        return SafeString("")
    low, high = min(value for _, value in points), max(value for _, value in points)
    span = max(high - low, LEAST_SPAN * abs(high)) or 1
    across, up = (WIDTH - 2 * PADDING) / (len(values) - 1), (HEIGHT - 2 * PADDING) / span
    places = [f"{PADDING + at * across:.1f},{HEIGHT / 2 - (value - (low + high) / 2) * up:.1f}" for at, value in points]
    return SafeString(
        f'<svg class="spark" viewBox="0 0 {WIDTH} {HEIGHT}" preserveAspectRatio="none" role="img" '
        f'aria-label="{escape(label)}"><polyline points="{" ".join(places)}"/><path d="M{places[-1]}h0"/></svg>'
    )
