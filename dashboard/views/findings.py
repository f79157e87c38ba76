"""The inbox, a finding with its evidence, and triage."""

from collections.abc import Iterator, Sequence

from django import forms
from django.contrib import messages
from django.contrib.auth.models import User
from django.core.exceptions import PermissionDenied
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse, StreamingHttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.utils.http import url_has_allowed_host_and_scheme
from django.views.decorators.http import require_POST

from dashboard import units
from dashboard.analysis.finding_types import TYPES
from dashboard.analysis.model.events import CAUSES
from dashboard.charts.evidence import evidence_chart
from dashboard.findings.triage import decide
from dashboard.models import Finding, Triage
from dashboard.queries.finding import Evidence
from dashboard.queries.findings import PLACES, Costed, Inbox, costed
from dashboard.queries.shared.choices import run_ref
from dashboard.queries.shared.scope import Scope, whole_number
from dashboard.views.access import render_page, repository_view
from dashboard.views.downloads import csv_response, params_text

PER_PAGE = 25
ITEMS_PER_PAGE = 25
CSV_BATCH = 500
REOPEN = "reopen"
MOST_NOTE_CHARACTERS = 2000


class TriageForm(forms.Form):
    decision = forms.ChoiceField(choices=[*Triage.choices, (REOPEN, "Reopened")])
    note = forms.CharField(required=False, max_length=MOST_NOTE_CHARACTERS)


@repository_view
def inbox(request: HttpRequest, scope: Scope) -> HttpResponse:
    filters = Inbox.from_query(scope, request.GET)
    page = Paginator(filters.ranked_ids(), PER_PAGE).get_page(request.GET.get("page"))
    streams = scope.repository.streams.all()
    choices = {"types": TYPES, "causes": (*CAUSES, "unknown"), "places": PLACES, "streams": streams}
    rows = costed(scope, list(page))
    return render_page(request, scope, "findings.html", inbox=filters, page=page, findings=rows, **choices)


@repository_view
def inbox_csv(request: HttpRequest, scope: Scope) -> StreamingHttpResponse:
    header = ("id", "state", "type", "cause", "job", "sha", "pull", "before", "after", "seconds_lost")
    rows = _csv_rows(scope, Inbox.from_query(scope, request.GET).ranked_ids())
    return csv_response(f"{scope.repository}-findings", (*header, "seconds_per_week", "summary", "triage_note"), rows)


@repository_view
def finding(request: HttpRequest, scope: Scope, finding_id: int) -> HttpResponse:
    found = _find(scope, finding_id)
    scope = Scope(scope.repository, found.branch or scope.branch, scope.days)
    evidence = Evidence(found)
    chart_title, chart = evidence_chart(scope, evidence)
    page = Paginator(found.items, ITEMS_PER_PAGE).get_page(request.GET.get("page"))
    runs = {"Last run before": found.previous_run, "First seen": found.first_run}
    runs |= {} if found.type == "improvement" else {"Over since": found.end_run}
    return render_page(
        request,
        scope,
        "finding.html",
        finding=found,
        cost=Costed(found, scope.runs_per_week.get(found.stream_id)),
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
    """One decision for every `finding` named."""
    user = request.user
    if not isinstance(user, User) or not user.has_perm("dashboard.triage_finding"):
        raise PermissionDenied("Your account may not triage findings.")
    form, ids = TriageForm(request.POST), filter(None, map(whole_number, request.POST.getlist("finding")))
    chosen = list(scope.repository.findings.filter(pk__in=list(ids)).defer("items", "evidence"))
    if not chosen:
        messages.error(request, "Nothing was changed: tick at least one finding.")
    elif not form.is_valid():
        faults = " ".join(f"The {name}: {errors[0]}" for name, errors in form.errors.items())
        messages.error(request, f"Nothing was changed. {faults}")
    else:
        decision = form.cleaned_data["decision"]
        verdict = "" if decision == REOPEN else decision
        decide(scope.repository, [each.pk for each in chosen], verdict, user.get_username(), form.cleaned_data["note"])
        done = "reopened" if decision == REOPEN else decision
        messages.success(request, f"{units.counted(len(chosen), 'finding')} {done}.")
    back = request.POST.get("next", "")
    return redirect(
        back if back.startswith("/") and url_has_allowed_host_and_scheme(back, None) else scope.url("findings")
    )


def _find(scope: Scope, finding_id: int) -> Finding:
    """One that was withdrawn still opens: comments and alerts link to it."""
    related = ("stream", "first_run", "previous_run", "end_run")
    return get_object_or_404(scope.repository.findings.select_related(*related), pk=finding_id)


def _compare_url(scope: Scope, found: Finding) -> str:
    if not found.previous_run:
        return ""
    return scope.url("compare", before=run_ref(found.previous_run), after=run_ref(found.first_run))


def _csv_rows(scope: Scope, ids: Sequence[int]) -> Iterator[Sequence[object]]:
    for first in range(0, len(ids), CSV_BATCH):
        for row in costed(scope, ids[first : first + CSV_BATCH]):
            f = row.finding
            what = f.pk, f.state, f.type, f.cause, f.job, f.first_run.sha, f.pull
            yield *what, f.before, f.after, f.seconds_lost, row.weekly_seconds, f.summary, f.triage_note
