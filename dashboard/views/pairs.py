"""What the Compare and pull request pages share: the evidence for a list of compared jobs, and its downloads."""

from collections.abc import Iterator

from django.http import Http404, HttpRequest, StreamingHttpResponse

from dashboard.analysis.model.events import ItemChange
from dashboard.charts.waterfall import waterfall
from dashboard.facts.snapshots import Snapshot, read_history
from dashboard.queries.compare.differences import ItemDifferences, compare_environments, compare_items
from dashboard.queries.compare.pairs import UNREAD, Delta, Pair, total_of, waits_of
from dashboard.queries.shared.scope import Scope, whole_number
from dashboard.views.downloads import csv_response, params_text

TABLES = ("jobs", "deltas", "items", "environment")
SHOWN_DELTAS = 15
SHOWN_UNLIKE = 15


def chosen(request: HttpRequest, pairs: list[Pair]) -> list[Pair]:
    stream = whole_number(request.GET.get("stream"))
    return [pair for pair in pairs if pair.stream.pk == stream] or pairs


def page_context(
    scope: Scope, every: list[Pair], pairs: list[Pair], place: tuple[object, ...], **query: object
) -> dict[str, object]:
    """`place` and `query` are the page's own address."""
    only = pairs[0].stream if len(pairs) < len(every) else None
    totals, deltas = total_of(pairs), _deltas(pairs)[:SHOWN_DELTAS]
    checked = [(pair.stream, pair.differences) for pair in pairs if pair.differences]
    moved, unmoved = compare_environments(_both_sides(pairs))
    return {
        "pairs": sorted(every, key=lambda pair: pair.urgency),
        "shown": sorted(pairs, key=lambda pair: pair.urgency),
        "notes": _common_notes(pairs),
        "waits": waits_of(pairs),
        "timed": any(pair.wall_before or pair.wall_after for pair in pairs),
        "only": only,
        "several": len(pairs) > 1,
        "totals": totals,
        "waterfall": waterfall(totals),
        "unread": UNREAD in totals.breakdown,
        "disjoint": not any(len(pair.sides) == 2 for pair in pairs),
        "deltas": deltas,
        "differences": sum((found for _, found in checked), ItemDifferences()) if checked else None,
        "unchecked": len(pairs) - len(checked),
        "unlike": [(stream, item) for stream, found in checked for item in found.listed][:SHOWN_UNLIKE],
        "moved": moved.items(),
        "unmoved": unmoved,
        "csv": {table: scope.url(*place, f"{table}.csv", **query, stream=only and only.pk) for table in TABLES},
    }


def download(scope: Scope, table: str, pairs: list[Pair], name: str) -> StreamingHttpResponse:
    times = ["before_seconds", "after_seconds"]
    rows: Iterator[list[object]]
    if table == "jobs":
        parts = list(total_of(pairs).breakdown)
        header = ["workflow", "job", *times, *parts, "wall_before_seconds", "wall_after_seconds", "verdict"]
        rows = (
            [
                *(p.stream.workflow, p.stream.name, p.seconds_before, p.seconds_after, *map(p.breakdown.get, parts)),
                *(p.wall_before, p.wall_after, p.result and p.result.verdict),
            ]
            for p in pairs
        )
    elif table == "deltas":
        header = ["job", "name", "params", *times, "note"]
        rows = (
            [d.stream.name, d.item.name, params_text(d.item.params), d.item.before, d.item.after, d.item.note]
            for d in _deltas(pairs)
        )
    elif table == "items":
        header, rows = ["job", "name", "params", "before", "after"], _unlike_rows(scope, pairs)
    elif table == "environment":
        moved, _ = compare_environments(_both_sides(pairs))
        header = ["job", "key", "before", "after"]
        rows = ([job, fact.key, fact.before, fact.after] for fact, jobs in moved.items() for job in jobs)
    else:
        raise Http404
    return csv_response(f"{name}-{table}", header, rows)


def _common_notes(pairs: list[Pair]) -> list[str]:
    """What holds for every job is said once. Any other note stands beside its job."""
    notes = [pair.result.notes for pair in pairs if pair.result and pair.before]
    return [note for note in (notes[0] if notes else []) if all(note in own for own in notes)]


def _both_sides(pairs: list[Pair]) -> list[tuple[Snapshot, Snapshot]]:
    return [(pair.before, pair.after) for pair in pairs if pair.before and pair.after]


def _deltas(pairs: list[Pair]) -> list[Delta]:
    deltas = [
        Delta(p.stream, ItemChange(**item)) for p in pairs if p.result and p.result.before for item in p.result.deltas
    ]
    return sorted(deltas, key=lambda delta: -delta.size)


def _unlike_rows(scope: Scope, pairs: list[Pair]) -> Iterator[list[object]]:
    """All of them, from every job, which is more than a page reads."""
    for pair in filter(lambda pair: pair.readable, pairs):
        for item in compare_items(read_history(scope.repository, pair.sides), limit=None).listed:
            yield [pair.stream.name, item.name, params_text(item.params), item.before, item.after]
