"""Tells a Slack-compatible webhook of each new event on the default branch, once, however many jobs show it."""

import html
from collections.abc import Sequence
from typing import Any

from django.db import transaction
from django.utils import timezone

from dashboard.findings.tying import tie_findings
from dashboard.models import Finding, Preferences
from dashboard.reports.pulls import public_link
from dashboard.reports.text import NAME_LENGTH, PROSE_LENGTH, one_line
from dashboard.signals import finding_opened
from ingest.errors import ServiceError
from ingest.models import Work
from ingest.schema.results import Json
from ingest.work import Kind, PassingError, Priority, Queue, enqueue, register

TIMEOUT_SECONDS = 10
NAMED_JOBS = 5


def connect() -> None:
    register(Kind("alert", "dashboard.alerts.send", Queue.PUBLISHING))
    finding_opened.connect(_on_opened)


def _on_opened(finding: Finding, **_: Any) -> None:
    repository = finding.repository
    if not finding.pull and finding.branch == repository.default_branch and Preferences.of(repository).alert_url:
        enqueue("alert", str(finding.pk), repository, Priority.PUBLISH, batch=True)  # its other jobs may follow


def send(work: Work) -> None:
    """A webhook cannot be asked what it has had, so the event is marked first: lost is better than doubled."""
    repository = work.repository
    assert repository
    if not (url := Preferences.of(repository).alert_url):
        return
    with transaction.atomic():
        repository.lock()
        tie_findings(repository)
        same = repository.findings.of_same_events(Finding.objects.filter(pk=int(work.key), withdrawn=False))
        event = list(same.select_related("repository", "first_run").defer("items", "evidence"))
        if not event or any(finding.notified_at or finding.triage for finding in event):
            return
        rows = Finding.objects.filter(pk__in=[finding.pk for finding in event])
        rows.update(notified_at=timezone.now())
    try:
        _post(url, message(event))
    except ServiceError:
        rows.update(notified_at=None)
        raise


def _post(url: str, payload: Json) -> None:
    """Raises only if the message was not taken. The address is a secret, so no error repeats it."""
    import requests

    try:
        with requests.post(url, json=payload, timeout=TIMEOUT_SECONDS, allow_redirects=False, stream=True) as answer:
            status = answer.status_code
    except requests.ReadTimeout:
        return
    except requests.ConnectionError:
        raise PassingError("The alert webhook could not be reached.") from None
    except (requests.RequestException, ValueError):
        raise ServiceError("The alert webhook's address is unusable. Correct it in the admin.") from None
    if status >= 500 or status in (408, 429):
        raise PassingError(f"The alert webhook answered {status}.")
    if status >= 300:
        raise ServiceError(f"The alert webhook answered {status}. Check its address in the admin.")


def message(event: Sequence[Finding]) -> Json:
    finding, *others = sorted(event, key=lambda each: (-abs(each.seconds_lost or 0), each.job))
    cause = f", cause: {finding.cause}" if finding.cause else ""
    where = f"`{_literal(finding.job, NAME_LENGTH)}` at {finding.first_run.sha[:7]}"
    said = "\n".join(_literal(text, PROSE_LENGTH) for text in (finding.summary, finding.advice) if text)
    lines = [f"*{finding.title}* in `{finding.repository}`, {where}{cause}", f"```{said}```"]
    if others:
        named = ", ".join(f"`{_literal(other.job, NAME_LENGTH)}`" for other in others[:NAMED_JOBS])
        lines.append(f"Also in {named}" + (f" and {len(others) - NAMED_JOBS} more" if others[NAMED_JOBS:] else ""))
    if url := public_link(finding.get_absolute_url()):
        lines.append(f"<{url}|See the evidence>")
    return {"text": "\n".join(lines), "unfurl_links": False, "unfurl_media": False}


def _literal(text: str, length: int) -> str:
    """Slack has no way to escape a backtick, and its look-alikes ping on a bare `@channel`."""
    return html.escape(one_line(text, length), quote=False).replace("`", "'").replace("@", "@\N{ZERO WIDTH SPACE}")
