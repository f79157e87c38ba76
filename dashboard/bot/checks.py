"""The mark beside a commit: a check run for an App, and a commit status for a token, which may not write those."""

import logging
from dataclasses import dataclass

from dashboard.bot import status
from dashboard.models import Preferences
from dashboard.reports import Report
from dashboard.reports.gates import Gate
from dashboard.wording.headlines import word_verdict
from ingest.github.api.client import Client
from ingest.github.api.errors import MissingPermissionError

NAME = "compilewatch"
STATUS_LENGTH = 140

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Check:
    sha: str
    state: str  # success, neutral, failure or pending
    title: str
    url: str | None


def check_for(report: Report, gate: Gate) -> Check:
    """Only a gate fails, or waits for jobs that are still running."""
    title = word_verdict(report).headline
    waits = bool(report.running or report.unread)
    # The check is for the commit that was measured. A newer one gets its own.
    failures = gate.failures(report.to_json() | {"newer_sha": None}, final=not waits) if gate else []
    if failures:
        state = "failure"
        if not report.blocking:  # The headline does not say why.
            title = f"Fails on {failures[0]}"
    elif gate and waits:
        state = "pending"
    else:
        state = "neutral" if report.verdict in ("regression", "inconclusive") else "success"
    return Check(report.sha or "", state, title, report.url)


def write_check(github: Client, check: Check, summary: str) -> bool:
    """False for want of the permission. Only where there is a gate does that fail the work."""
    permission = status.CHECKS if github.is_app else status.STATUSES
    try:
        with status.needing(permission, github.repository):
            send_check(github, check, summary)
    except MissingPermissionError as error:
        if Preferences.of(github.repository).gating:
            raise
        logger.warning("%s", error)
        return False
    status.note_granted(permission, github.repository)
    return True


def send_check(github: Client, check: Check, summary: str) -> None:
    if github.is_app:
        _write_check_run(github, check, summary)
    else:
        _write_status(github, check)


def _write_status(github: Client, check: Check) -> None:
    state = "success" if check.state == "neutral" else check.state
    body = {"context": NAME, "state": state, "description": check.title[:STATUS_LENGTH]}
    github.post(f"statuses/{check.sha}", body | ({"target_url": check.url} if check.url else {}))


def _write_check_run(github: Client, check: Check, summary: str) -> None:
    body = {"name": NAME, "output": {"title": check.title, "summary": summary}}
    body |= (
        {"status": "in_progress"} if check.state == "pending" else {"status": "completed", "conclusion": check.state}
    )
    body |= {"details_url": check.url} if check.url else {}
    namesakes = github.items(f"commits/{check.sha}/check-runs", "check_runs", check_name=NAME)
    ours = next((run for run in namesakes if run["external_id"] == NAME), None)
    # A completed check run keeps its conclusion, so waiting again takes a new one.
    if ours and not (check.state == "pending" and ours["status"] == "completed"):
        github.patch(f"check-runs/{ours['id']}", body)
    else:
        github.post("check-runs", body | {"head_sha": check.sha, "external_id": NAME})
