"""The inbox, a finding with its evidence, and triage."""

from collections.abc import Iterator, Sequence

from django import forms
from django.contrib import messages
from django.core.exceptions import PermissionDenied
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse, StreamingHttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.views.decorators.http import require_POST

from dashboard import drafts, units
from dashboard.analysis.finding_types import TYPES
from dashboard.analysis.model.events import CAUSES
from dashboard.charts.evidence import evidence_chart
from dashboard.findings.triage import decide
from dashboard.models import Finding, Triage
from dashboard.queries.finding import Evidence
from dashboard.queries.findings import costed, event_of
from dashboard.queries.inbox import PLACES, Inbox
from dashboard.queries.shared.choices import run_ref
from dashboard.queries.shared.scope import Scope, whole_number
from dashboard.views.access import render_page, repository_view
from dashboard.views.downloads import csv_response, params_text

PER_PAGE = 25
ITEMS_PER_PAGE = 25
CSV_BATCH = 500
REOPEN = "reopen"
MOST_NOTE_CHARACTERS = 2000


class NoteField(forms.CharField):
    def to_python(self, value: object) -> str:
        """A browser counts a line break as one character, and sends two."""
        return str(super().to_python(value)).replace("\r\n", "\n")


class TriageForm(forms.Form):
    decision = forms.ChoiceField(choices=[*Triage.choices, (REOPEN, "Reopened")])
    note = NoteField(required=False, max_length=MOST_NOTE_CHARACTERS)


@repository_view
def inbox(request: HttpRequest, scope: Scope) -> HttpResponse:
    filters = Inbox.from_query(scope, request.GET)
    page = Paginator(filters.events(), PER_PAGE).get_page(request.GET.get("page"))
    streams = scope.repository.streams.all()
    choices = {"types": TYPES, "causes": (*CAUSES, "unknown"), "places": PLACES, "streams": streams}
    rows = costed(scope, list(page))
    return render_page(request, scope, "findings.html", inbox=filters, page=page, findings=rows, **choices)


@repository_view
def inbox_csv(request: HttpRequest, scope: Scope) -> StreamingHttpResponse:
    header = ("id", "state", "type", "cause", "job", "sha", "pull", "before", "after", "seconds_lost")
    rows = _csv_rows(scope, Inbox.from_query(scope, request.GET).events())
    more = ("seconds_per_week", "summary", "triage_note", "event")
    return csv_response(f"{scope.repository}-findings", (*header, *more), rows)


@repository_view
def finding(request: HttpRequest, scope: Scope, finding_id: int) -> HttpResponse:
    found = _find(scope, finding_id)
    scope = Scope(scope.repository, found.branch or scope.branch, scope.days)
    evidence, event = Evidence(found), event_of(scope, found)
    history = {decision for job in event.jobs for decision in job.finding.history}
    chart_title, chart = evidence_chart(scope, evidence)
    page = Paginator(found.items, ITEMS_PER_PAGE).get_page(request.GET.get("page"))
    runs = {"Last run before": found.previous_run, "First seen": found.first_run}
    runs |= {} if found.type == "improvement" else {"Over since": found.end_run}
    return render_page(
        request,
        scope,
        "finding.html",
        finding=found,
        cost=event,
        history=sorted(history, key=lambda decision: decision.at),
        evidence=evidence,
        chart_title=chart_title,
        chart=chart,
        page=page,
        sides=TYPES[found.type].sides,
        counts=TYPES[found.type].counts,
        unit=TYPES[found.type].unit,
        has_before=any(change.get("before") is not None for change in page),
        has_after=any(change.get("after") is not None for change in page),
        runs=[(label, run) for label, run in runs.items() if run],
        compare_url=_compare_url(scope, found),
    )


@repository_view
def items_csv(request: HttpRequest, scope: Scope, finding_id: int) -> StreamingHttpResponse:
    changes = _find(scope, finding_id).items
    rows = ((c["name"], params_text(c.get("params")), c.get("before"), c.get("after"), c.get("note")) for c in changes)
    return csv_response(f"{scope.repository}-finding-{finding_id}", ("name", "params", "before", "after", "note"), rows)


@repository_view
@require_POST
def triage(request: HttpRequest, scope: Scope) -> HttpResponse:
    """One decision for the event of every `finding` named."""
    if not request.user.has_perm("dashboard.triage_finding"):
        raise PermissionDenied("Your account may not triage findings.")
    form, ids = TriageForm(request.POST), list(filter(None, map(whole_number, request.POST.getlist("finding"))))
    back = drafts.page_of_form(request) or scope.url("findings")
    faults = [f"The {name}: {errors[0]}" for name, errors in form.errors.items()]
    if not scope.repository.findings.filter(pk__in=ids).exists():
        faults.append("Tick at least one finding.")
    if faults:
        drafts.keep(request, back)
        messages.error(request, f"Nothing was changed. {' '.join(faults)}")
    else:
        decision, note = form.cleaned_data["decision"], form.cleaned_data["note"]
        count = decide(scope.repository, ids, "" if decision == REOPEN else decision, request.user.get_username(), note)
        messages.success(
            request, f"{units.counted(count, 'finding')} {'reopened' if decision == REOPEN else decision}."
        )
    return redirect(back)


def _find(scope: Scope, finding_id: int) -> Finding:
    """One that was withdrawn still opens: comments and alerts link to it."""
    related = ("stream", "first_run", "previous_run", "end_run")
    return get_object_or_404(scope.repository.findings.select_related(*related), pk=finding_id)


def _compare_url(scope: Scope, found: Finding) -> str:
    if not found.previous_run:
        return ""
    return scope.url("compare", before=run_ref(found.previous_run), after=run_ref(found.first_run))


def _csv_rows(scope: Scope, events: Sequence[Sequence[int]]) -> Iterator[Sequence[object]]:
    for first in range(0, len(events), CSV_BATCH):
        for row in (job for event in costed(scope, events[first : first + CSV_BATCH]) for job in event.jobs):
            f = row.finding
            what = f.pk, f.state, f.type, f.cause, f.job, f.first_run.sha, f.pull
            yield *what, f.before, f.after, f.seconds_lost, row.weekly_seconds, f.summary, f.triage_note, f.event
