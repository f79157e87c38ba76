"""Joins the readings of one job, so that what two files both measured counts once."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable
from dataclasses import replace
from itertools import groupby
from typing import TypeVar

from ingest import limits
from ingest.formats.reading import Reading
from ingest.schema.names import alias, shared_length
from ingest.schema.results import COMMON_METRICS, Cache, Measurement, Results

T = TypeVar("T")

_FILLED_FIELDS = ("outcome", *COMMON_METRICS)
# JUnit has no word for these, so a log knows better.
_FINER_OUTCOMES = {("failed", "timeout"), ("error", "timeout"), ("passed", "xpassed"), ("skipped", "xfailed")}
_NAMESAKES_TRIED = 50


def merge(readings: list[Reading]) -> Results:
    """Leaves the readings as they are, so that more may be added and merged again."""
    merged = Results(formats={reading.format_name for reading in readings}, caches=_caches(readings))
    ranked = sorted(readings, key=lambda reading: reading.rank)
    for _, peers in groupby(ranked, key=lambda reading: reading.rank):
        _join(merged.measurements, _without_copies(list(peers)))
    for reading in reversed(ranked):
        merged.environment |= reading.results.environment
    for reading in readings:
        merged.uploaded_artifacts += reading.results.uploaded_artifacts
        merged.test_merge = merged.test_merge or reading.results.test_merge
    merged.uploaded_artifacts = list(dict.fromkeys(merged.uploaded_artifacts))
    if len(merged.environment) > limits.MAX_ENVIRONMENT_KEYS:
        merged.environment = dict(list(merged.environment.items())[: limits.MAX_ENVIRONMENT_KEYS])
        merged.warnings.append(f"the environment was cut to the limit of {limits.MAX_ENVIRONMENT_KEYS:,} keys")
    return merged


def _without_copies(peers: list[Reading]) -> list[Measurement]:
    """Equal rows in two files that may be copies count once. Repeats within one file stay."""
    peers = [reading for reading in peers if reading.results.measurements]
    has_copies = sum(reading.may_be_copy for reading in peers) > 1
    kept: list[Measurement] = []
    seen: Counter[Hashable] = Counter()
    for reading in sorted(peers, key=lambda reading: reading.is_digest):
        items = reading.results.measurements
        if reading.is_digest and kept:
            originals = set(map(_figures, kept))
            kept += [item for item in items if _figures(item) not in originals]
        else:
            kept += _unseen(items, _row, seen) if has_copies and reading.may_be_copy else items
    return kept


def _figures(item: Measurement) -> Hashable:
    return item.kind, item.name, item.outcome, item.seconds, item.compile_seconds


def _row(item: Measurement) -> Hashable:
    return _figures(item), tuple(sorted((item.params or {}).items()))


def _unseen(items: list[T], identify: Callable[[T], Hashable], seen: Counter[Hashable]) -> list[T]:
    """The items beyond those that one earlier file held."""
    here: Counter[Hashable] = Counter()
    new = []
    for item in items:
        here[key := identify(item)] += 1
        if here[key] > seen[key]:
            seen[key] += 1
            new.append(item)
    return new


def _caches(readings: list[Reading]) -> list[Cache]:
    """Statistics that a job both printed and uploaded count once, in the fuller form."""
    seen: Counter[Hashable] = Counter()
    fullest: dict[Hashable, Cache] = {}
    kept = []
    for reading in readings:
        kept += _unseen(reading.results.caches, _cache_identity, seen)
        for cache in reading.results.caches:
            known = fullest.setdefault(_cache_identity(cache), cache)
            fullest[_cache_identity(cache)] = max(known, cache, key=lambda candidate: len(candidate.to_json()))
    return [cache if seen[key := _cache_identity(cache)] > 1 else fullest[key] for cache in kept]


def _cache_identity(cache: Cache) -> Hashable:
    return cache.tool, cache.state, cache.key, cache.restored_key, cache.hits, cache.misses


def _join(known: list[Measurement], weaker: list[Measurement]) -> None:
    """Adds the weaker measurements to `known`, or fills its gaps from those that name the same item."""
    if not known or not weaker:
        known += weaker
        return
    index = _Index(known)
    for item in weaker:
        if (places := index.places(item)) is None:
            known.append(item)
        elif places:  # once they are used up, the rest are repeats that the stronger format left out
            place = places.pop()
            known[place] = _filled(known[place], item)


class _Index:
    """Finds an item by its alias, or by one that differs only in the folders in front of it.

    Tools disagree about those: a log may give `test/test_a.py::TestA::test_b` where the report has `TestA::test_b`.
    """

    def __init__(self, items: list[Measurement]) -> None:
        self._places: dict[str, list[int]] = defaultdict(list)
        for place in range(len(items) - 1, -1, -1):
            self._places[_key(items[place])].append(place)
        self._by_leaf: dict[str, list[str]] | None = None

    def places(self, item: Measurement) -> list[int] | None:
        """Where the item stands and has not been filled yet, last first. None if it is new."""
        key = _key(item)
        if key in self._places:
            return self._places[key]
        # A source file and its object file share only the end of their paths.
        alike = [
            other
            for other in self._namesakes(key)
            if self._places[other] and (item.kind == "unit" or key.endswith(other) or other.endswith(key))
        ]
        return self._places[max(alike, key=lambda other: shared_length(key[::-1], other[::-1]))] if alike else None

    def _namesakes(self, key: str) -> list[str]:
        if self._by_leaf is None:
            self._by_leaf = defaultdict(list)
            for known in self._places:
                self._by_leaf[_leaf(known)].append(known)
        return self._by_leaf.get(_leaf(key), [])[:_NAMESAKES_TRIED]


def _key(item: Measurement) -> str:
    """Starts with a slash, as each part of the alias then does."""
    params = sorted(item.params.items()) if item.params else ""
    return f"/{alias(item.kind, item.name)}[{item.kind}{params}"


def _leaf(key: str) -> str:
    """The last two parts: a bare `test_init` is too common a name to be matched on."""
    path, _, rest = key.partition("[")
    return "/".join(path.rsplit("/", 2)[-2 if rest != "unit" else -1 :]) + rest


def _filled(strong: Measurement, weak: Measurement) -> Measurement:
    changes = {
        field: value
        for field in _FILLED_FIELDS
        if (value := getattr(weak, field)) is not None and getattr(strong, field) is None
    }
    if (strong.outcome, weak.outcome) in _FINER_OUTCOMES:
        changes["outcome"] = weak.outcome
    if weak.rare:
        changes["rare"] = weak.rare | (strong.rare or {})
    if weak.details:
        changes["details"] = weak.details | (strong.details or {})
    return replace(strong, **changes) if changes else strong
