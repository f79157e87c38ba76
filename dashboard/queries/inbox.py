"""The findings page's filters. It lists and counts events, not each job's finding."""

import json
from collections import defaultdict
from collections.abc import Container, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property

from django.db.models import Q, QuerySet, TextField
from django.db.models.functions import Cast

from dashboard.analysis.finding_types import TYPES
from dashboard.analysis.model.events import CAUSES
from dashboard.audience import notes_in
from dashboard.models import Finding, Triage
from dashboard.queries.findings import RANKED_FIELDS, Ranked, in_period, rank
from dashboard.queries.shared.scope import Scope, plain_text, whole_number

# An event whose findings differ in state is listed under the first of those.
STATES = {
    "open": "Open",
    "accepted": "Accepted",
    "dismissed": "Dismissed",
    "closed": "Closed",
    "improved": "Improvements",
    "all": "All",
}
PLACES = {"branch": "The branch", "pulls": "Pull requests", "all": "Both"}


@dataclass(frozen=True)
class Inbox:
    """A value that is not on offer means the default."""

    scope: Scope
    state: str = "open"
    place: str = "branch"
    type: str = ""
    cause: str = ""
    job: int | None = None
    text: str = ""

    @classmethod
    def from_query(cls, scope: Scope, query: Mapping[str, object]) -> "Inbox":
        offered: dict[str, Container[object]] = {
            "state": STATES,
            "place": PLACES,
            "type": TYPES,
            "cause": (*CAUSES, "unknown"),
        }
        chosen = {name: str(query[name]) for name, values in offered.items() if query.get(name) in values}
        return cls(scope, job=whole_number(query.get("job")), text=plain_text(query.get("q")), **chosen)

    @property
    def query(self) -> dict[str, object]:
        given = {"state": self.state, "place": self.place, "type": self.type, "cause": self.cause, "job": self.job}
        return {name: value for name, value in (given | {"q": self.text}).items() if value}

    def counts(self) -> list[tuple[str, str, int]]:
        """Each state, its label, and how many events it has under the other filters."""
        return [(name, label, len(self._by_state[name])) for name, label in STATES.items()]

    def events(self, state: str | None = None) -> list[list[int]]:
        """Each event's findings. Open events come by what they cost a week; others newest first."""
        events, rates = self._by_state[state or self.state], self.scope.runs_per_week
        if (state or self.state) == "open":
            return rank((row for event in events for row in event), rates)
        return [rank(event, rates)[0] for event in events]

    @cached_property
    def _by_state(self) -> dict[str, list[list[Ranked]]]:
        found = self._matching()
        wanted = _with_words(found, self.text.lower().split()) if self.text else None
        events: dict[object, dict[str, list[Ranked]]] = defaultdict(lambda: defaultdict(list))
        for finding_type, triage, *fields in found.values_list("type", "triage", *RANKED_FIELDS):
            row = Ranked(*fields)
            if wanted is None or row.pk in wanted:
                for state in (_state(finding_type, triage, over=row.over), "all"):
                    events[row.event or row.pk][state].append(row)
        by_state: dict[str, list[list[Ranked]]] = {state: [] for state in STATES}
        for event in events.values():
            for state in (next(state for state in STATES if state in event), "all"):
                by_state[state].append(event[state])
        return by_state

    def _matching(self) -> QuerySet[Finding]:
        scope = self.scope
        on_branch, on_pulls = Q(pull=None, branch=scope.branch), Q(pull__isnull=False)
        found = Finding.objects.listed(scope.repository).filter(
            {"branch": on_branch, "pulls": on_pulls, "all": on_branch | on_pulls}[self.place], in_period(scope)
        )
        wanted = {"type": self.type, "cause": self.cause, "stream": self.job}
        return found.filter(**{name: "" if value == "unknown" else value for name, value in wanted.items() if value})


def _state(finding_type: str, triage: str, *, over: bool) -> str:
    if finding_type == "improvement":  # it is over as soon as it happens
        return "dismissed" if triage == Triage.DISMISSED else "improved"
    if over:
        return "closed"
    return triage if triage in (Triage.ACCEPTED, Triage.DISMISSED) else "open"


def _with_words(found: QuerySet[Finding], words: list[str]) -> set[int]:
    """Those that have every word somewhere: in the type, cause, summary, job, commit, a note or an item's name."""
    rows = found.values_list(
        "pk", "type", "pull", "decisions", "own_title", "cause", "summary", "job", "first_run__sha"
    )
    lacking = {
        pk: _lacking(words, [kind, TYPES[kind].title, f"#{pull or ''}", *notes_in(decisions), *filter(None, texts)])
        for pk, kind, pull, decisions, *texts in rows
    }
    # Items may be very many, so only those are parsed whose text has a word. Databases escape other letters unalike.
    promising = Q()
    for word in words:
        promising |= Q(text__icontains=json.dumps(word)[1:-1]) if word.isascii() else Q(pk__isnull=False)
    for pk, items in (
        found.alias(text=Cast("items", TextField())).filter(promising).values_list("pk", "items").iterator(20)
    ):
        names = (text for item in items for text in (item["name"], *(item.get("params") or {}).values()))
        lacking[pk] = _lacking(lacking.get(pk, words), names)
    return {pk for pk, missing in lacking.items() if not missing}


def _lacking(words: list[str], texts: Iterable[str]) -> list[str]:
    text = "\n".join(texts).lower()
    return [word for word in words if word not in text]
