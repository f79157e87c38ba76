from dashboard.models.bot import MissingPermission, Publication, QueuePass
from dashboard.models.findings import Finding, Triage
from dashboard.models.pins import Pin
from dashboard.models.preferences import BotMode, Preferences
from dashboard.models.pulls import PullComparison
from dashboard.models.speeds import RunnerSpeed

__all__ = [
    "BotMode",
    "Finding",
    "MissingPermission",
    "Pin",
    "Preferences",
    "Publication",
    "PullComparison",
    "QueuePass",
    "RunnerSpeed",
    "Triage",
]
