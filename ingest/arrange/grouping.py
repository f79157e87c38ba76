"""Which job names are shards of one job."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from itertools import pairwise

from ingest.arrange.signatures import SIGNATURE_SIZE, overlap

# Shards run different tests, and a version matrix runs the same ones.
MAX_SHARD_OVERLAP = 0.6

_START, _END = r"(?<![\w.+])", r"(?![\w.+])"
_WORD = r"(?:shard|group|split|part|chunk|partition|slice|batch)"
_NAMED = re.compile(
    rf"(?<![a-z]){_WORD}[ _:=#-]*(?P<index>\d{{1,3}})(?:[ _-]*(?:/|of|,)[ _-]*(?P<total>\d{{1,3}}))?(?![\d.])", re.I
)
_FRACTION = re.compile(rf"{_START}(?P<index>\d{{1,3}})[ -]?(?:/|of)[ -]?(?P<total>\d{{1,3}}){_END}")
_PAIR = re.compile(rf"{_START}(?=(?P<whole>(?P<index>\d{{1,3}}), ?(?P<total>\d{{1,3}})){_END})")
_BARE = re.compile(rf"{_START}(?P<index>\d{{1,3}}){_END}")


@dataclass(frozen=True)
class Name:
    id: int
    workflow: str
    text: str
    first_seen: datetime | None = None
    last_seen: datetime | None = None
    signature: Sequence[int] = ()


@dataclass(eq=False)
class Group:
    """The names that make up one job at one time."""

    workflow: str
    label: str
    names: list[Name]
    shards: dict[int, int] = field(default_factory=dict)  # by name id

    def __post_init__(self) -> None:
        self.name_ids = [name.id for name in self.names]
        sightings = [time for name in self.names for time in (name.first_seen, name.last_seen) if time]
        self.span = (min(sightings), max(sightings)) if sightings else None  # on the default branch
        self.signature = sorted({value for name in self.names for value in name.signature})[:SIGNATURE_SIZE]


def stem(label: str) -> str:
    """A job's name without its matrix values."""
    return label.partition("(")[0].strip()


def _readings(text: str) -> Iterator[tuple[int, str, int, int | None]]:
    """Each way to read a shard in a name: how explicit the form is (0 most), the rest of the name, index and total."""
    for rank, pattern in enumerate((_NAMED, _FRACTION, _PAIR, _BARE)):
        for match in pattern.finditer(text):
            start, end = match.span("whole" if pattern is _PAIR else 0)
            index, total = int(match["index"]), match.groupdict().get("total")
            if total is None or index <= int(total):
                yield rank, f"{text[:start]}\0{text[end:]}", index, int(total) if total else None


def join_shards(names: Sequence[Name]) -> list[Group]:
    families: dict[tuple[int, str, str], list[tuple[Name, int, int | None]]] = defaultdict(list)
    for name in names:
        for rank, template, index, total in _readings(name.text):
            families[rank, name.workflow, template].append((name, index, total))
    groups, taken = [], set[int]()
    for (rank, workflow, template), members in sorted(families.items()):
        free = [member for member in members if member[0].id not in taken]
        if _are_shards(rank, free):
            shards = {name.id: index for name, index, _ in free}
            groups.append(Group(workflow, _label(template), [name for name, _, _ in free], shards))
            taken.update(shards)
    return groups + [Group(name.workflow, name.text, [name]) for name in names if name.id not in taken]


def _are_shards(rank: int, members: list[tuple[Name, int, int | None]]) -> bool:
    """One number alone proves nothing: the family must count from the start, and its members run different items."""
    by_total: dict[int | None, dict[int, Name]] = defaultdict(dict)
    for name, index, total in members:
        by_total[total][index] = name
    for total, by_index in by_total.items():
        indexes = sorted(by_index)
        if len(indexes) < 2:
            continue
        if rank == 0:
            return True
        signatures = [by_index[index].signature for index in indexes if by_index[index].signature]
        same_items = [overlap(first, second) > MAX_SHARD_OVERLAP for first, second in pairwise(signatures)]
        complete = indexes[0] <= 1 and indexes[-1] - indexes[0] + 1 == len(indexes) == (total or len(indexes))
        if rank == 1 and (complete or (indexes[0] <= 1 and not any(same_items))):
            return True
        if complete and (not all(same_items) if same_items else total is not None):
            return True
    return False


def _label(template: str) -> str:
    """`test (default, \\0, linux)` gives `test (default, linux)`."""
    text = re.sub(r"\s*[(\[]\0[)\]]|(?<=[(\[])\0[, ]+|[,_ /:-]*\0", "", template)
    return text.strip(" ,_/:-") or "shards"
