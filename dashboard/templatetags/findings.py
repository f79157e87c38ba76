"""`{% load findings %}`: the words for a finding's type and cause."""

import re
from collections.abc import Iterable
from typing import Any

from django import template
from django.utils.html import escape
from django.utils.safestring import SafeString

from dashboard.analysis.finding_types import TYPES
from dashboard.findings.same_event import group_by_event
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
    """Each event's first finding, with its others. They may be rows, or a report's JSON."""
    listed = list(findings)
    plain = [each if isinstance(each, dict) else vars(each) for each in listed]
    return [(listed[first], [listed[at] for at in others]) for first, *others in group_by_event(plain)]


@register.filter
def type_tone(name: str) -> str:
    return TYPES[name].tone
