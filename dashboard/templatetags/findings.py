"""`{% load findings %}`: the words for a finding's type and cause."""

import re
from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from django import template
from django.utils.html import escape
from django.utils.safestring import SafeString

from dashboard.analysis.finding_types import TYPES
from dashboard.findings.same_event import name_events
from ingest.schema.cache_keys import PART_TITLES
from ingest.schema.metrics import METRICS

register = template.Library()


@register.filter
def type_label(name: str) -> str:
    return TYPES[name].title


@register.filter
def metric_title(name: str) -> str:
    return METRICS[name].title


@register.filter
def key_part_title(part: str) -> str:
    return PART_TITLES.get(part, "")


@register.filter
def with_code(advice: str) -> SafeString:
    """Shows a `command` as code."""
    return SafeString(re.sub(r"`([^`]+)`", r"<code>\1</code>", escape(advice)))


@register.filter
def by_event(findings: Iterable[Any]) -> list[tuple[Any, list[Any]]]:
    """Each event's first finding, with its others. Those that are not stored, and so have no key, are tied here."""
    listed = list(findings)
    rows = list(map(_as_dict, listed))
    loose = [{"workflow": ""} | row for row in rows if not row.get("id")]
    keys = iter(name_events("", [row | {"items": list(map(_as_dict, row["items"]))} for row in loose]))
    events = defaultdict(list)
    for finding, row in zip(listed, rows, strict=True):
        events[(row.get("event") or row["id"]) if row.get("id") else next(keys)].append(finding)
    return [(first, others) for first, *others in events.values()]


def _as_dict(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else vars(value)


@register.filter
def type_tone(name: str) -> str:
    return TYPES[name].tone
