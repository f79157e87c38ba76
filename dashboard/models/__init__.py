from dashboard.models.findings import Finding, Triage
from dashboard.models.pins import Pin
from dashboard.models.preferences import BotMode, Preferences
from dashboard.models.pulls import PullComparison

__all__ = ["BotMode", "Finding", "Pin", "Preferences", "PullComparison", "Triage"]
