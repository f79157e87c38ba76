"""`{% load savings %}`."""

from django import template

from dashboard.savings import wording

register = template.Library()

for words in (wording.outcome, wording.per_commit, wording.weekly, wording.workings):
    register.filter(words)
register.filter("magnitude", lambda seconds: abs(seconds))
