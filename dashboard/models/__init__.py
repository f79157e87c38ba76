from dashboard.models.bot import MissingPermission, Publication, QueuePass
from dashboard.models.findings import Finding, Triage
from dashboard.models.pins import Pin
from dashboard.models.preferences import BotMode, Preferences
from dashboard.models.pulls import PullComparison
from dashboard.models.savings import Basis, Progress, RunnerPrice, Saving, WaitSurvey
from dashboard.models.speeds import RunnerSpeed

__all__ = [
    "Basis",
    "BotMode",
    "Finding",
    "MissingPermission",
    "Pin",
    "Preferences",
    "Progress",
    "Publication",
    "PullComparison",
    "QueuePass",
    "RunnerPrice",
    "RunnerSpeed",
    "Saving",
    "Triage",
    "WaitSurvey",
]
