"""Joins the readings of one job, so that what two files both measured counts once."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Sequence
from dataclasses import replace
from itertools import groupby, product
from typing import TypeVar

from ingest import limits
from ingest.formats.compile_details import keep_slowest_keys, torch_traces_counted_once
from ingest.formats.reading import Rank, Reading
from ingest.formats.totals import let_totals_stand_in, one_timeline
from ingest.schema.include_graph import joined
from ingest.schema.names import alias, normalise, shared_length
from ingest.schema.node_ids import is_node_id, node_id
from ingest.schema.results import COMMON_METRICS, Cache, Measurement, Results

T = TypeVar("T")

_FILLED_FIELDS = ("outcome", *COMMON_METRICS)
# JUnit has no word for these, so a log knows better.
_FINER_OUTCOMES = {
    *product(("passed", "failed", "error"), ("timeout",)),
    *product(("passed", "failed"), ("xpassed",)),
    *product(("passed", "skipped"), ("xfailed",)),
}
_NAMESAKES_TRIED = 50
_ROUNDING_SECONDS = 1


def merge(readings: list[Reading], steps: Sequence[Measurement] = ()) -> Results:
    """Leaves the readings as they are, so that more may be added and merged again."""
    readings, seconds = one_timeline(readings, has_own_steps=bool(steps))
    merged = Results(formats={reading.format_name for reading in readings}, caches=_caches(readings), seconds=seconds)
    merged.include_graph = joined(reading.results.include_graph for reading in readings)
    readings = torch_traces_counted_once(_with_traces_joined(readings))
    ranked = sorted(readings, key=lambda reading: reading.rank)
    for rank, peers in groupby(ranked, key=lambda reading: reading.rank):
        if rank is Rank.CALLS:
            from ingest.formats.clang.calls import join_calls

            join_calls(merged.measurements, _without_copies(list(peers)))
        else:
            _join(merged.measurements, _without_copies(list(peers)))
    keep_slowest_keys(merged.measurements)
    merged.measurements += steps
    let_totals_stand_in(merged, readings)
    for reading in reversed(ranked):
        merged.environment |= reading.results.environment
    for reading in readings:
        merged.uploaded_artifacts += reading.results.uploaded_artifacts
        merged.warnings += [f"{reading.file}: {doubt}" for doubt in reading.doubts]
        merged.seconds = reading.results.seconds or merged.seconds
        merged.test_merge = merged.test_merge or reading.results.test_merge
    merged.uploaded_artifacts = list(dict.fromkeys(merged.uploaded_artifacts))
    if len(merged.environment) > limits.MAX_ENVIRONMENT_KEYS:
        merged.environment = dict(list(merged.environment.items())[: limits.MAX_ENVIRONMENT_KEYS])
        merged.warnings.append(f"the environment was cut to the limit of {limits.MAX_ENVIRONMENT_KEYS:,} keys")
    return merged


def _with_traces_joined(readings: list[Reading]) -> list[Reading]:
    if not (traces := [reading for reading in readings if reading.is_trace]):
        return readings
    from ingest.formats.clang.build import join_traces  # it loads numpy

    return [*(reading for reading in readings if not reading.is_trace), join_traces(traces)]


def _without_copies(peers: list[Reading]) -> list[Measurement]:
    """Equal rows in two files that may be copies count once. Repeats within one file stay."""
    peers = [reading for reading in peers if reading.results.measurements]
    copies = Counter(reading.format_name for reading in peers if reading.may_be_copy)
    kept: list[Measurement] = []
    seen: Counter[Hashable] = Counter()
    for reading in sorted(peers, key=lambda reading: reading.is_digest):
        items = reading.results.measurements
        if reading.is_digest and copies[reading.format_name] > 1:
            originals = set(map(_figures, kept))
            kept += [item for item in items if _figures(item) not in originals]
        else:
            kept += _unseen(items, _row, seen) if copies[reading.format_name] > 1 else items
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
    summed = [reading for reading in readings if len(reading.periods) > 1 and reading.results.caches]
    periods = {(reading.results.caches[0].tool, *period) for reading in summed for period in reading.periods}
    for reading in readings:
        own = [c for c in reading.results.caches if reading in summed or (c.tool, c.hits, c.misses) not in periods]
        kept += _unseen(own, _cache_identity, seen)
        for cache in reading.results.caches:
            known = fullest.setdefault(_cache_identity(cache), cache)
            fullest[_cache_identity(cache)] = max(known, cache, key=lambda candidate: len(candidate.to_json()))
    return [cache if seen[key := _cache_identity(cache)] > 1 else fullest[key] for cache in kept]


def _cache_identity(cache: Cache) -> Hashable:
    return cache.job, cache.tool, cache.state, cache.key, cache.restored_key, cache.hits, cache.misses


def _join(known: list[Measurement], weaker: list[Measurement]) -> None:
    """Adds the weaker measurements to `known`, or fills its gaps from those that name the same item."""
    if not known or not weaker:
        known += weaker
        return
    index = _Index(known, {item.kind for item in weaker})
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

    def __init__(self, items: list[Measurement], kinds: set[str]) -> None:
        self._items = items
        self._models: dict[str, list[str]] = defaultdict(list)
        self._places: dict[str, list[int]] = defaultdict(list)
        for place in range(len(items) - 1, -1, -1):
            if (item := items[place]).kind in kinds:
                self._places[key := _key(item)].append(place)
                if item.kind == "model":
                    self._models[item.name].append(key)
        self._by_leaf: dict[str, list[str]] | None = None
        self._by_last_part: dict[str, list[str]] | None = None

    def places(self, item: Measurement) -> list[int] | None:
        """Where the item stands and has not been filled yet, last first. None if it is new."""
        key = _key(item)
        if key in self._places:
            return self._places[key]
        if item.kind == "model":
            return self._places_of_model(item)
        # A source file and its object file share only the end of their paths.
        alike = [
            other
            for other in self._namesakes(key)
            if self._places[other] and (item.kind == "unit" or key.endswith(other) or other.endswith(key))
        ]
        if alike:
            return self._places[max(alike, key=lambda other: shared_length(key[::-1], other[::-1]))]
        is_bare = item.kind == "test" and key.partition("[")[0].count("/") == 1
        return self._places_of_bare(item, key) if is_bare else None

    def _places_of_bare(self, test: Measurement, key: str) -> list[int] | None:
        """Meson, VSTest and Swift Testing print no class. A name alone is too common, so the times must agree too."""
        if self._by_last_part is None:
            self._by_last_part = defaultdict(list)
            for known in self._places:
                path, bracket, rest = known.partition("[")
                self._by_last_part[path[path.rfind("/") :] + bracket + rest].append(known)
        rows = [self._places[known] for known in self._by_last_part.get(key, [])[-_NAMESAKES_TRIED:]]
        gaps = [(abs((self._items[row[-1]].seconds or 0) - (test.seconds or 0)), row) for row in rows if row]
        gap, row = min(gaps, default=(0, None), key=lambda pair: pair[0])
        return row if gap <= _ROUNDING_SECONDS or test.seconds is None else None

    def _places_of_model(self, model: Measurement) -> list[int] | None:
        """A log tells fewer of a model's params than a CSV's path does, so any row that they fit may be its own."""
        rows = [self._places[key] for key in reversed(self._models.get(model.name, [])[-_NAMESAKES_TRIED:])]
        fitting = [places for places in rows if not places or _agree(model, self._items[places[-1]])]
        alike = (places for places in fitting if places and _failed(self._items[places[-1]]) == _failed(model))
        return next(alike, []) if fitting else None

    def _namesakes(self, key: str) -> list[str]:
        if self._by_leaf is None:
            self._by_leaf = defaultdict(list)
            for known in self._places:
                self._by_leaf[_leaf(known)].append(known)
        return self._by_leaf.get(_leaf(key), [])[:_NAMESAKES_TRIED]


def _agree(first: Measurement, second: Measurement) -> bool:
    return all((second.params or {}).get(key, value) == value for key, value in (first.params or {}).items())


def _failed(item: Measurement) -> bool:
    return item.outcome != "passed"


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
    if weak.compile_seconds and strong.compile_seconds == 0:  # it compiled in another process
        changes |= {field: getattr(weak, field) for field in ("compile_seconds", "cache_hits", "cache_misses")}
    if _has_truer_id(weak.name, strong.name):
        changes["name"] = weak.name
    if weak.details:
        changes["details"] = weak.details | (strong.details or {})
    return replace(strong, **changes) if changes else strong


def _has_truer_id(name: str, dotted: str) -> bool:
    """pytest's own id replaces JUnit's name only where it could not be told from that name."""
    return is_node_id(name) and node_id(dotted) != name and normalise("test", name) == normalise("test", dotted)
