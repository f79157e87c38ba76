"""The one rule for which findings of different jobs are one event. No Django.

They must be of one type and direction, and nothing may set them apart: their causes, what those point to, or their
items' files. Beginning at the same commit then ties them. So does beginning near it, with an item or a clue in common.
"""

import hashlib
import math
import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import IntEnum
from functools import lru_cache
from typing import Any

from dashboard.analysis.finding_types import TIME_CHANGE_TYPES

# In a noisy job, a change of time may be placed this many commits from the one that made it.
MISPLACED_BY = 3
KEY_LENGTH = 12

_WHOLE_JOB = object()  # the item of a finding that names none
_FILE = re.compile(r"[^\s:]+(?=::)|\S+\.[a-z]{1,4}$")  # of a test, or the unit itself; a step or a model has none


@dataclass(frozen=True)
class Onset:
    """When a finding began and ended. The numbers count its branch's commits; a pull request's are the defaults."""

    sha: str = ""
    first: int = 0
    previous: int = -1  # the last commit at which its job ran without it
    end: float = math.inf

    def earliest(self, finding_type: str) -> int:
        """The first commit that may have brought it."""
        return self.previous + 1 - (MISPLACED_BY if finding_type in TIME_CHANGE_TYPES else 0)


class _Tie(IntEnum):
    APART = -1
    NONE = 0
    SAME_COMMIT = 1
    SAME_EVIDENCE = 2


class _Sighting:
    """What the rule reads of one finding."""

    def __init__(self, finding: Mapping[str, Any], onset: Onset) -> None:
        self.onset, self.earliest = onset, onset.earliest(finding["type"])
        self.sort = (finding["type"], (finding["seconds_lost"] or 0) < 0, finding["flaky"])
        self.job = (finding.get("workflow", ""), finding["job"])
        self.cause = finding["cause"] or None
        self.order = (onset.first, not self.cause, self.job, finding["summary"])
        names = {item["name"] for item in finding["items"]}
        ids = {item["item"] for item in finding["items"]}  # formats spell one item differently
        self.items = names | ids or {_WHOLE_JOB}
        self.files = set(filter(None, map(_file_of, names)))
        self.clues = _clues(self.cause, finding.get("evidence") or {})


@lru_cache(maxsize=4096)
def _file_of(name: str) -> str | None:
    """Many jobs' findings name the same items."""
    return found[0] if (found := _FILE.match(name)) else None


def name_events(place: object, findings: Sequence[Mapping[str, Any]], onsets: Sequence[Onset] = ()) -> list[str]:
    """For each finding of one branch or pull request (`place`), its event's key. Their order makes no difference.

    A finding has `type`, `cause`, `flaky`, `seconds_lost`, `workflow`, `job`, `summary`, `items` and `evidence`.
    A key is made of the place, the type and the first commit, so it stays as more jobs join.
    """
    sightings = [_Sighting(*pair) for pair in zip(findings, onsets or [Onset()] * len(findings), strict=True)]
    keys: dict[_Sighting, str] = {}
    namesakes: Counter[object] = Counter()
    for group in _groups(sightings):
        name = (place, group[0].sort, group[0].onset.sha)
        key = hashlib.sha256(ascii((name, namesakes[name])).encode()).hexdigest()[:KEY_LENGTH]
        namesakes[name] += 1
        keys |= dict.fromkeys(group, key)
    return [keys[sighting] for sighting in sightings]


def group_by_event(findings: Sequence[Mapping[str, Any]]) -> list[list[int]]:
    """The positions of each event's findings. Those that are not stored have no `event` yet, and are tied here."""
    loose = iter(name_events("", [finding for finding in findings if not finding.get("id")]))
    events = defaultdict(list)
    for position, finding in enumerate(findings):
        events[(finding.get("event") or finding["id"]) if finding.get("id") else next(loose)].append(position)
    return list(events.values())


def _groups(sightings: list[_Sighting]) -> list[list[_Sighting]]:
    """Each joins the group that it is best tied to. So one of unknown cause never bridges two that are apart."""
    groups: list[list[_Sighting]] = []
    for sighting in sorted(sightings, key=lambda each: each.order):
        best, strongest = None, _Tie.NONE
        for group in groups:
            ties = {_tie(member, sighting) for member in group}
            if _Tie.APART not in ties and max(ties) > strongest:
                best, strongest = group, max(ties)
        if best:
            best.append(sighting)
        else:
            groups.append([sighting])
    return groups


def _tie(earlier: _Sighting, later: _Sighting) -> _Tie:
    if earlier.sort != later.sort or earlier.job == later.job or later.earliest > earlier.onset.first:
        return _Tie.APART
    if earlier.cause and later.cause and earlier.cause != later.cause:
        return _Tie.APART
    agreeing = [not earlier.clues[kind].isdisjoint(later.clues[kind]) for kind in earlier.clues.keys() & later.clues]
    if agreeing and not any(agreeing):
        return _Tie.APART
    same_commit = earlier.onset.first == later.onset.first
    if agreeing or not earlier.items.isdisjoint(later.items):
        return _Tie.SAME_EVIDENCE if same_commit or later.onset.first < earlier.onset.end else _Tie.NONE
    if earlier.files and later.files and earlier.files.isdisjoint(later.files):
        return _Tie.APART
    return _Tie.SAME_COMMIT if same_commit else _Tie.NONE


def _clues(cause: str | None, evidence: Mapping[str, Any]) -> dict[str, set[str]]:
    """What its cause points to. A version that merely moved at the same time is no clue."""
    clues = {
        "files": evidence.get("files"),
        "versions": cause in ("environment", "runner") and evidence.get("environment"),
        "reason": evidence.get("reason") and [evidence["reason"]],
    }
    return {kind: set(values) for kind, values in clues.items() if values}
