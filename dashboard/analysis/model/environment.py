"""What changed around the code: dependency versions, the image, matrix values and the runner."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from dashboard.analysis.model.history import History, JobFacts, Point
from dashboard.analysis.stats.amounts import SIDE_RUNS
from dashboard.analysis.stats.robust import Mask

RUNNER_LABEL, MATRIX_VALUE, SHARD_COUNT = "runner label", "matrix value", "shard count"
RUNNER_KEYS = (RUNNER_LABEL, "cpu", "vector_isa", "cpu_count")
IMAGE_VERSION = "runner_image_version"
IMAGE_KEYS = (IMAGE_VERSION, "runner_image")
STRAY_SHARE = 0.25  # a value that was on the other side more often than this comes and goes; it did not change
RESTLESS_SHARE = 0.2  # a value that changes in more of the runs than this says nothing about when

_COMPILER = re.compile(
    r"(?<![a-z])(gcc|g\+\+|clang|llvm|msvc|nvcc|cuda|rustc?|compiler|torch|triton|jax(lib)?)(?![a-z])", re.I
)
_NAME_PARTS = re.compile(r"\s*(?:[(),\[\]]| / )\s*")
_SHARD = re.compile(r"(shard\W*)?\d+(\s*(/|of)\s*\d+)?", re.I)
_LABEL = re.compile(r"ubuntu|windows|macos|self-hosted|^linux[.-]|large\b|\d+-?(cores?|v?cpus?)\b|runner", re.I)


@dataclass(frozen=True)
class Difference:
    key: str
    old: str
    new: str
    restless: bool = False  # it changes all the time, as a nightly build's version does

    @property
    def of_runner(self) -> bool:
        return self.key in RUNNER_KEYS

    @property
    def of_compiler(self) -> bool:
        return not self.restless and bool(_COMPILER.search(self.key))

    @property
    def by_luck(self) -> bool:
        return self.key in IMAGE_KEYS or (self.of_runner and self.key != RUNNER_LABEL)


def differences(before: Sequence[Point], after: Sequence[Point]) -> list[Difference]:
    """What changed for good between the last of `before` and the first of `after`, the most telling first."""
    old, new = [_facts(point) for point in before[-SIDE_RUNS:]], [_facts(point) for point in after[:SIDE_RUNS]]
    if not old or not new:
        return []
    keys = sorted(new[0].keys() & {key for facts in old for key in facts})
    found = [_difference(key, [f[key] for f in old if key in f], [f[key] for f in new if key in f]) for key in keys]
    lasting = [difference for difference in found if difference]
    lasting += [d for d in _renamed(before[-1], after[0]) if d.key not in {other.key for other in lasting}]
    return sorted(lasting, key=_rank)


def _rank(difference: Difference) -> int:
    """A deliberate upgrade, then a new kind of runner, then what changes by itself now and then."""
    if difference.of_runner:
        return 1
    return 3 if difference.key == IMAGE_VERSION else 2 if difference.restless else 0


def stragglers(history: History) -> list[tuple[int, int]]:
    """The jobs, by point and position, that got the old image while a new one was being rolled out over days.

    Without them, the new image arrives at one run and stays.
    """
    found, points = [], history.points
    for key in IMAGE_KEYS if history.has_environments else ():
        if len({job.environment[key] for job in history.all_jobs if key in job.environment}) < 2:
            continue
        cells = [
            (row, at) for row, point in enumerate(points) for at, job in enumerate(point.jobs) if key in job.environment
        ]
        images = [points[row].jobs[at].environment[key] for row, at in cells]
        age = {image: order for order, image in enumerate(dict.fromkeys(images))}
        ages = np.array([age[image] for image in images], np.intp)
        newer_before, newer_after = np.maximum.accumulate(ages), np.maximum.accumulate(ages[::-1])[::-1]
        # Two pools that are used side by side for good are no roll-out.
        if len(late := np.flatnonzero((ages < newer_before) & (ages < newer_after))) <= STRAY_SHARE * len(cells):
            found += [cells[index] for index in late.tolist()]
    return found


def change_hints(points: Sequence[Point]) -> Mask:
    """The points at which something changed that seldom does."""
    facts = [_facts(point) | {"name": " ".join(_name_parts(point))} for point in points]
    hints = np.zeros(len(points), np.bool_)
    for key in {key for known in facts for key in known}:
        rows = [row for row, known in enumerate(facts) if key in known]
        changed = [row for last, row in pairwise(rows) if facts[last][key] != facts[row][key]]
        if len(changed) <= max(1, RESTLESS_SHARE / 2 * len(rows)):
            hints[changed] = True
    return hints


def _difference(key: str, old: list[str], new: list[str]) -> Difference | None:
    rolled_out = key in IMAGE_KEYS and old[0] == old[-1] != new[0] and (len(new) == 1 or new[0] not in old)
    strays = old.count(new[0]) > STRAY_SHARE * len(old) or new.count(old[-1]) > STRAY_SHARE * len(new)
    if old[-1] == new[0] or (strays and not rolled_out):
        return None
    if key in RUNNER_KEYS and new.count(new[0]) < (1 - STRAY_SHARE) * len(new):
        return None
    return Difference(key, old[-1], new[0], restless=len(set(old)) - 1 > RESTLESS_SHARE * len(old))


def _facts(point: Point) -> dict[str, str]:
    """Where shards disagree, the commonest value stands."""
    if len(point.jobs) == 1:
        return _job_facts(point.jobs[0])
    pairs = Counter(pair for job in point.jobs for pair in _job_facts(job).items())
    return dict(sorted(pairs, key=lambda pair: (pairs[pair], pair)))


def _job_facts(job: JobFacts) -> dict[str, str]:
    return job.environment | {RUNNER_LABEL: job.runner} if job.runner else job.environment


def _name_parts(point: Point) -> list[str]:
    if not point.jobs:
        return []
    job = point.jobs[0]
    parts = [part for part in _NAME_PARTS.split(job.name)[1:] if part]
    return parts if job.shard is None else [part for part in parts if not _SHARD.fullmatch(part)]


def _renamed(before: Point, after: Point) -> list[Difference]:
    """The values in a job's name that were replaced. A new title alone changes nothing."""
    old, new = _name_parts(before), _name_parts(after)
    gone, come = [part for part in old if part not in new], [part for part in new if part not in old]
    return [
        Difference(RUNNER_LABEL if _LABEL.search(was) and _LABEL.search(now) else MATRIX_VALUE, was, now)
        for was, now in zip(gone, come, strict=False)
    ]
