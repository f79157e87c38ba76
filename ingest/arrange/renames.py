"""Which job names took over from one another, and so form one stream."""

import heapq
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from datetime import datetime, timedelta
from itertools import groupby, pairwise
from typing import Protocol

import numpy as np

from ingest.arrange.grouping import Group, Name, join_shards, stem
from ingest.arrange.signatures import overlap

MIN_RENAME_OVERLAP = 0.5
MIN_RELABEL_OVERLAP = 0.1  # when only the matrix values differ
MAX_RENAME_GAP = timedelta(days=45)
MAX_ENDINGS = 50  # a new name is held against the names that ended in this many runs before it
MAX_SWITCHES = 4  # renamed and reverted, twice. Names that alternate more often are different jobs.


class Past(Protocol):
    """What ran on the default branch."""

    def names_beside(self, first_seen: datetime) -> set[int]:
        """The names that ran at the commit of this run, in which some name was first seen."""

    def runs_of(self, group: Group) -> list[tuple[datetime, str]]:
        """The start and commit of each."""


def form_streams(names: Sequence[Name], past: Past) -> list[list[Group]]:
    """Each stream's groups, with the latest last. The result does not depend on the order of `names`."""
    groups = join_shards(sorted(names, key=lambda name: (name.workflow, name.text)))
    spells = _join_returns([group for group in groups if group.span], past)
    successor = _match_renames(spells)
    streams, continuing = [[group] for group in groups if not group.span], set(successor.values())
    for index in range(len(spells)):
        if index not in continuing:
            streams.append(list(spells[index]))
            while index in successor:
                index = successor[index]
                streams[-1] += spells[index]
    return streams


def _first_seen(group: Group) -> datetime:
    assert group.span
    return group.span[0]


def _last_seen(group: Group) -> datetime:
    assert group.span
    return group.span[1]


def _join_returns(groups: list[Group], past: Past) -> list[list[Group]]:
    """Joins each name that came back with those that ran in its place meanwhile."""
    joined = {group: [group] for group in groups}
    lasting = [
        (group, _first_seen(group), _last_seen(group)) for group in groups if _first_seen(group) < _last_seen(group)
    ]

    def stood_in(old: Group, new: Group) -> bool:
        return _could_continue(old, new) and _take_turns(joined[old], new, past)

    for start, newcomers in groupby(sorted(groups, key=_first_seen), _first_seen):
        spanning = [group for group, first, last in lasting if first < start < last]
        paused = [group for group in spanning if past.names_beside(start).isdisjoint(group.name_ids)]
        for old, new in _best_pairs(paused, list(newcomers), stood_in):
            joined[old].append(new)
            joined[new] = joined[old]
    return [sorted(spell, key=_last_seen) for group, spell in joined.items() if spell[0] is group]


def _take_turns(earlier: list[Group], new: Group, past: Past) -> bool:
    """They never ran at the same commit, and seldom changed places."""
    commits = {sha for _, sha in past.runs_of(new)}
    if any(sha in commits for group in earlier for _, sha in past.runs_of(group)):
        return False
    runs = sorted((time, index) for index, group in enumerate([*earlier, new]) for time, _ in past.runs_of(group))
    return sum(before != after for (_, before), (_, after) in pairwise(runs)) <= MAX_SWITCHES


def _match_renames(spells: list[list[Group]]) -> dict[int, int]:
    """A name continues another only if it began after the other ended. The shortest gaps are matched first."""
    ending: dict[datetime, dict[Group, int]] = defaultdict(dict)
    starting: dict[datetime, dict[Group, int]] = defaultdict(dict)
    for index, spell in enumerate(spells):
        first, last = min(spell, key=_first_seen), spell[-1]
        starting[_first_seen(first)][first] = ending[_last_seen(last)][last] = index
    ends, successor = sorted(ending), {}

    def gaps_before(start: datetime) -> Iterator[tuple[timedelta, datetime]]:
        position = bisect_left(ends, start)
        for end in reversed(ends[max(position - MAX_ENDINGS, 0) : position]):
            if starting[start] and start - end <= MAX_RENAME_GAP:
                yield start - end, start

    for gap, start in heapq.merge(*map(gaps_before, starting)):
        olds, news = ending[start - gap], starting[start]
        for old, new in _best_pairs(list(olds), list(news), _could_continue):
            successor[olds.pop(old)] = news.pop(new)
    return successor


def _best_pairs(
    olds: list[Group], news: list[Group], fit: Callable[[Group, Group], bool]
) -> Iterator[tuple[Group, Group]]:
    """Those with the most similar labels first. No group is in two pairs."""
    paired: set[Group] = set()
    for old, new in _by_likeness(olds, news):
        if old not in paired and new not in paired and fit(old, new):
            paired |= {old, new}
            yield old, new
            if len(paired) == 2 * min(len(olds), len(news)):
                return


def _by_likeness(olds: list[Group], news: list[Group]) -> Iterator[tuple[Group, Group]]:
    order = list(range(len(olds) * len(news)))
    if len(order) > 1:
        from rapidfuzz import fuzz, process  # slow to import, and seldom needed

        likeness = process.cdist([old.label for old in olds], [new.label for new in news], scorer=fuzz.ratio)
        order = np.argsort(-likeness, axis=None, kind="stable").tolist()
    return ((olds[pair // len(news)], news[pair % len(news)]) for pair in order)


def _could_continue(old: Group, new: Group) -> bool:
    if old.workflow != new.workflow and old.label != new.label:
        return False
    same_stem = stem(old.label) == stem(new.label)
    if not old.signature or not new.signature:
        return same_stem
    return overlap(old.signature, new.signature) >= (MIN_RELABEL_OVERLAP if same_stem else MIN_RENAME_OVERLAP)
