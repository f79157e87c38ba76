"""`{% load pages %}`: quantities, links and charts."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from functools import cache
from html import escape
from typing import Any

import orjson
from django import template
from django.template import Context
from django.urls import reverse
from django.utils import timezone
from django.utils.html import format_html
from django.utils.safestring import SafeString
from django.utils.text import Truncator
from django.utils.timesince import timesince

from dashboard import units
from dashboard.charts import sparklines
from dashboard.charts.figures import Figure
from dashboard.views.access import is_operator
from dashboard.views.assets import plotly_version
from dashboard.wording.text import beside
from ingest.schema.metrics import Unit
from ingest.schema.names import source_of

register = template.Library()
register.filter("is_operator", lambda user: bool(user) and is_operator(user))

SECTIONS = {
    "": "Overview",
    "findings": "Findings",
    "savings": "Savings",
    "runs": "Runs",
    "pulls": "Pull requests",
    "compare": "Compare",
    "caches": "Caches",
    "headers": "Headers",
    "shards": "Shards",
    "nightly": "Nightly",
    "setup": "Set-up",
}


def _measured(value: Any) -> Any:
    """A template gives "" for what it cannot find."""
    return None if value == "" else value


@register.filter
def duration(seconds: Any) -> str:
    return units.duration(_measured(seconds))


@register.filter
def delta(seconds: Any) -> str:
    return units.delta(_measured(seconds))


@register.filter
def size(size_bytes: Any) -> str:
    return units.size(_measured(size_bytes))


@register.filter
def quantity(value: Any, unit: Unit) -> str:
    return units.quantity(_measured(value), unit)


@register.filter
def shown(name: str) -> str:
    """An item's name: `src/io.cpp` for its object file."""
    return source_of(name)


@register.filter
def percent(share: Any) -> str:
    """0.42 is `42%`."""
    return units.MISSING if _measured(share) is None or share != share else f"{share:.0%}"


@register.filter
def percent_change(before: Any, after: Any) -> str:
    return units.percent_change(_measured(before), _measured(after))


@register.filter
def number(count: Any) -> str:
    return units.MISSING if _measured(count) is None or count != count else f"{count:,.0f}"


@register.filter
def counted(count: Any, noun: str) -> str:
    return units.counted(int(count or 0), noun)


@register.filter
def clipped(text: object, limit: int) -> str:
    """As `truncatechars`, which takes a twentieth of a millisecond even where it cuts nothing."""
    return str(text) if len(str(text)) <= limit else Truncator(str(text)).chars(limit)


@register.filter
def short_sha(sha: str) -> str:
    return sha[:7]


@register.filter
def ago(moment: datetime | None) -> str:
    """`3 hours ago`, or the date of something older, with the instant as its tooltip."""
    if not moment:
        return units.MISSING
    age = timezone.now() - moment
    if age > timedelta(weeks=4):  # or every row of an old history would say "1 year ago"
        text = f"{moment.day} {moment:%b %Y}"
    else:
        text = "just now" if age < timedelta(minutes=1) else f"{timesince(moment, depth=1)} ago"
    exact = moment.strftime("%d %b %Y, %H:%M UTC")
    return format_html('<time datetime="{}" title="{}">{}</time>', moment.isoformat(), exact, text)


@register.simple_tag(takes_context=True)
def link(context: Context, *parts: object, **query: object) -> str:
    """`{% link "runs" run.pk %}`: a page of this repository, with the branch and period kept."""
    return str(context["scope"].url(*parts, **query))


@register.simple_tag(takes_context=True)
def tabs(context: Context) -> SafeString:
    scope, below = context["scope"], context["request"].path.split("/")[4]
    marks = {below if below in SECTIONS else "": ' aria-current="page"'}
    links = (
        f'<a href="{escape(scope.url(part) if part else scope.url())}"{marks.get(part, "")}>{label}</a>'
        for part, label in SECTIONS.items()
    )
    return SafeString("".join(links))


@register.simple_tag
def chart(figure: Figure | None, label: str) -> str:
    """`label` says what it shows, for those who cannot see it."""
    if not figure:
        return ""
    drawn = figure.to_dict()
    # As `json_script`, which takes ten times as long. Only a "<" can end a script's text.
    text = orjson.dumps(drawn, option=orjson.OPT_SERIALIZE_NUMPY).replace(b"<", rb"\u003C").decode()
    return SafeString(
        f'<figure class="chart" aria-label="{escape(label)}">'
        f'<div class="plot" style="min-height:{drawn["layout"]["height"]}px"></div>'
        f'<script type="application/json">{text}</script></figure>'
    )


@register.simple_tag
def sparkline(values: Sequence[float | None], label: str = "Trend") -> SafeString:
    return sparklines.sparkline(values, label)


@register.simple_tag
@cache
def plotly_url() -> str:
    return f"{reverse('plotly')}?v={plotly_version()}"


@register.filter
def version_beside(version: str, other: str) -> str:
    return beside(version, other, limit=24)
