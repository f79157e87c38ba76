"""`{% load findings %}`: the words for a finding's type and cause."""

from django import template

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
def type_tone(name: str) -> str:
    return _TONES.get(name, "bad")
