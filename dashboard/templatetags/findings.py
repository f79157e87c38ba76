"""`{% load findings %}`: the words for a finding's type and cause."""

import re

from django import template
from django.utils.html import escape
from django.utils.safestring import SafeString

register = template.Library()

TYPE_LABELS = {
    "regression": "Regression",
    "improvement": "Improvement",
    "cache-miss": "Cache miss",
    "slow-shard": "Slow shard",
    "bottleneck": "Bottleneck",
    "graph-breaks": "Graph breaks",
    "failure": "Failure",
    "drift": "Drift",
}
_TONES = {"improvement": "good", "slow-shard": "warn", "bottleneck": "warn", "drift": "warn"}


@register.filter
def type_label(name: str) -> str:
    return TYPE_LABELS.get(name, name)


@register.filter
def with_code(advice: str) -> SafeString:
    """Shows a `command` as code."""
    return SafeString(re.sub(r"`([^`]+)`", r"<code>\1</code>", escape(advice)))


@register.filter
def type_tone(name: str) -> str:
    return _TONES.get(name, "bad")
