"""Writes reports to GitHub: one comment a pull request, and a check run or status beside it."""

from dashboard.bot.scheduling import connect, turn_on

__all__ = ["connect", "turn_on"]
