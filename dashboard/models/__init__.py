from dashboard.models.bot import MissingPermission, Publication, QueuePass
from dashboard.models.cold_costs import ColdCosts
from dashboard.models.conclusions import JobConclusion
from dashboard.models.findings import Finding, Triage
from dashboard.models.pins import Pin
from dashboard.models.preferences import BotMode, Preferences
from dashboard.models.pulls import PullComparison
from dashboard.models.savings import Basis, Progress, RunnerPrice, Saving, WaitSurvey

__all__ = [
    "Basis",
    "BotMode",
    "ColdCosts",
    "Finding",
    "JobConclusion",
    "MissingPermission",
    "Pin",
    "Preferences",
    "Progress",
    "Publication",
    "PullComparison",
    "QueuePass",
    "RunnerPrice",
    "Saving",
    "Triage",
    "WaitSurvey",
]
