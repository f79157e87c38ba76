"""A pull request's report, as data and as Markdown. Only `pulls` needs Django, so `diff` can share the rest."""

from __future__ import annotations

from typing import TYPE_CHECKING

from dashboard.reports.markdown import to_markdown
from dashboard.reports.report import Baseline, JobReport, Report

if TYPE_CHECKING:
    from ingest.models import Repository

__all__ = ["Baseline", "JobReport", "Report", "pull_report", "to_markdown"]


def pull_report(repository: Repository, number: int) -> Report:
    """For the latest commit that has results. A pull request with none gets an empty, inconclusive report.

    A list page takes many at once from `pulls.read_reports`.
    """
    from dashboard.reports.pulls import read_reports

    return read_reports(repository, [number])[number]
