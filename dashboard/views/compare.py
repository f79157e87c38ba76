"""Two runs, commits or pull requests, side by side."""

from collections.abc import Sequence

from django.http import HttpRequest, HttpResponse, StreamingHttpResponse

from dashboard.queries.compare.pairs import Pair, findings_between, pair_up
from dashboard.queries.compare.results import find_results
from dashboard.queries.shared import choices
from dashboard.queries.shared.choices import Choice, Side
from dashboard.queries.shared.scope import Scope, plain_text
from dashboard.views import pairs
from dashboard.views.access import render_page, repository_view
from ingest.models.runs import NEWEST_FIRST


@repository_view
def compare_page(request: HttpRequest, scope: Scope) -> HttpResponse:
    search = plain_text(request.GET.get("q"))
    before, after, unknown = _sides(request, scope)
    offered = choices.offer(scope.repository, search)
    # A Before that nobody chose is not selected, so that it follows when After changes.
    chosen_before = before if plain_text(request.GET.get("before")) else None
    pickers = [
        {"name": name, "side": side, "chosen": picked, "groups": _including(picked, offered).items()}
        for name, side, picked in (("before", before, chosen_before), ("after", after, after))
    ]
    context: dict[str, object] = {}
    if before and after:
        every = pair_up(before, after)
        chosen = pairs.chosen(request, every)
        find_results(scope.repository, every, chosen)
        context = pairs.page_context(scope, every, chosen, ("compare",), before=before.ref, after=after.ref)
        context["groups"] = _finding_groups(scope, chosen)
    return render_page(
        request,
        scope,
        "compare/compare.html",
        before=before,
        after=after,
        unknown=unknown,
        backwards=before and after and not after.run.pull and after.run.position < before.run.position,
        pickers=pickers,
        search=search,
        offered=offered,
        **context,
    )


@repository_view
def compare_csv(request: HttpRequest, scope: Scope, table: str) -> StreamingHttpResponse:
    before, after, _ = _sides(request, scope)
    every = pair_up(before, after) if before and after else []
    chosen = pairs.chosen(request, every)
    find_results(scope.repository, every, chosen)
    return pairs.download(scope, table, chosen, f"{scope.repository}-compare")


def _sides(request: HttpRequest, scope: Scope) -> tuple[Side | None, Side | None, list[str]]:
    """By default, the branch's latest commit against the one before. Also returns what was asked for and not found."""
    old, new = (plain_text(request.GET.get(name)) for name in ("before", "after"))
    latest = None if new else scope.history().order_by(*NEWEST_FIRST).first() or scope.repository.runs.last()
    after = choices.find_side(scope.repository, latest.sha if latest else new)
    before = choices.find_side(scope.repository, old) if old else choices.side_before(after) if after else None
    return before, after, [ref for ref, side in ((old, before), (new, after)) if ref and not side]


def _finding_groups(scope: Scope, chosen: list[Pair]) -> list[tuple[str, Sequence[object]]]:
    """A stored finding rests on more runs than this comparison, so it stands in for what that says of its kind."""
    stored = findings_between(scope.repository, chosen)
    told = {(finding.stream_id, finding.type) for finding in stored}
    events = [
        event
        for pair in chosen
        for event in (pair.result.findings if pair.result else [])
        if not event["inherited"] and (pair.stream.pk, event["type"]) not in told
    ]
    groups: dict[str, Sequence[object]] = {"Findings between them": stored, "What stands out": events}
    return [(title, found) for title, found in groups.items() if found]


def _including(side: Side | None, offered: dict[str, list[Choice]]) -> dict[str, list[Choice]]:
    if not side or any(choice.ref == side.ref for group in offered.values() for choice in group):
        return offered
    return {"Chosen": [Choice(side.ref, side.label)]} | offered
