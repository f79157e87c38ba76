"""`{% load savings %}`."""

from django import template

from dashboard.savings import wording

register = template.Library()

register.filter(wording.outcome)
register.filter("magnitude", lambda seconds: abs(seconds))
