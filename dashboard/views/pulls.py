"""The list of pull requests, and the page to which the bot's comment links."""

from django.core.paginator import Paginator
from django.http import Http404, HttpRequest, HttpResponse, StreamingHttpResponse

from dashboard.queries.compare.results import find_differences
from dashboard.queries.pulls import ListedPull, list_pulls, pull_numbers, pull_pairs
from dashboard.queries.shared.choices import with_messages
from dashboard.queries.shared.scope import Scope, plain_text
from dashboard.reports import Report, pull_report
from dashboard.views import pairs
from dashboard.views.access import render_page, repository_view
from dashboard.views.downloads import csv_response
from dashboard.wording.headlines import word_verdict
from ingest.models import PullRequest, Run
from ingest.models.runs import NEWEST_FIRST
from ingest.schema.results import Json

PER_PAGE = 30
DOWNLOADED_PULLS = 1000
LISTED_RUNS = 20


@repository_view
def pull_list(request: HttpRequest, scope: Scope) -> HttpResponse:
    search = plain_text(request.GET.get("q"))
    page = Paginator(pull_numbers(scope.repository, search), PER_PAGE).get_page(request.GET.get("page"))
    rows = list_pulls(scope.repository, list(page))
    return render_page(request, scope, "compare/pulls.html", page=page, rows=rows, search=search)


@repository_view
def pull_list_csv(request: HttpRequest, scope: Scope) -> StreamingHttpResponse:
    numbers = pull_numbers(scope.repository, plain_text(request.GET.get("q")))[:DOWNLOADED_PULLS]
    rows = [
        [row.number, row.pull and row.pull.title, row.branch, row.last_run, *_figures(row)]
        for row in list_pulls(scope.repository, list(numbers))
    ]
    header = ["pull", "title", "branch", "last_run", "verdict", "before_seconds", "after_seconds"]
    header += ["job", "wall_before_seconds", "wall_after_seconds"]
    return csv_response(f"{scope.repository}-pulls", header, rows)


@repository_view
def pull_page(request: HttpRequest, scope: Scope, number: int) -> HttpResponse:
    repository = scope.repository
    pull, runs = _find(scope, number)
    report = pull_report(repository, number)
    every = pull_pairs(repository, report)
    chosen = pairs.chosen(request, every)
    find_differences(repository, chosen)
    verdict = word_verdict(report)
    return render_page(
        request,
        scope,
        "compare/pull.html",
        number=number,
        pull=pull,
        pull_url=repository.pull_url(number),
        runs=with_messages(repository, runs),
        ref=f"pull-{number}",
        search=f"#{number}",
        report=report,
        headline=verdict.headline,
        action=verdict.action.replace("**", ""),
        tone=_tone(report),
        groups=_finding_groups(report),
        **pairs.page_context(scope, every, chosen, ("pulls", number)),
    )


@repository_view
def pull_csv(request: HttpRequest, scope: Scope, number: int, table: str) -> StreamingHttpResponse:
    _find(scope, number)
    chosen = pairs.chosen(request, pull_pairs(scope.repository, pull_report(scope.repository, number)))
    return pairs.download(scope, table, chosen, f"{scope.repository}-pull-{number}")


def _find(scope: Scope, number: int) -> tuple[PullRequest | None, list[Run]]:
    """It may be known from GitHub, from its runs, or both."""
    pull = scope.repository.pulls.filter(number=number).first()
    runs = list(scope.repository.runs.filter(pull=number).order_by(*NEWEST_FIRST)[:LISTED_RUNS])
    if not pull and not runs:
        raise Http404
    return pull, runs


def _figures(row: ListedPull) -> list[object]:
    report, job = row.report, row.job
    walls = [job.job, job.wall_before, job.wall_after] if job else [None] * 3
    return [report.verdict, report.before or None, report.after or None, *walls]


def _tone(report: Report) -> str:
    if report.blocking:
        return "bad"
    if report.verdict == "regression" or report.own("failure"):
        return "warn"
    return "info" if report.verdict == "inconclusive" else "good"


def _finding_groups(report: Report) -> list[tuple[str, list[Json]]]:
    """Without their badge for the pull request, which on its own page would seem to lay blame."""
    groups = {
        "From this pull request": report.own(),
        "Already on the base branch": [finding for finding in report.findings if finding["inherited"]],
        "Flaky: can fail with no change": [f for f in report.findings if f["flaky"] and not f["inherited"]],
    }
    return [(title, [finding | {"pull": None} for finding in found]) for title, found in groups.items() if found]
