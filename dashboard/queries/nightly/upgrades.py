"""Which versions explain a benchmark's changes, so that the one that mattered is shown before those that did not."""

from collections.abc import Collection
from dataclasses import dataclass

from dashboard.queries.nightly.matrix import Matrix
from dashboard.queries.nightly.nights import Version
from ingest.models import Role, Run

_TOOLCHAIN = ("torch", "triton", "driver", "gcc", "cuda", "compiler")


@dataclass
class Upgrade:
    """The versions that changed on one night. `ratio` sets that night against the scheduled one before it."""

    run: Run
    row: int
    versions: dict[str, Version]
    ratio: float | None
    blamed: bool  # a finding names one of them


def rank_upgrades(
    matrix: Matrix, versions: list[dict[str, Version]], changed: dict[str, list[str]], blamed: Collection[str]
) -> list[Upgrade]:
    """Those that findings blame come first, then those that moved the time most."""
    found = []
    before: int | None = None
    for row, night in enumerate(matrix.nights):
        if keys := sorted(changed.get(night.run.key, []), key=lambda key: _rank(key, blamed)):
            ratio = None if before is None else matrix.ratios(matrix.seconds[before])[row]
            found.append(Upgrade(night.run, row, {key: versions[row][key] for key in keys}, ratio, keys[0] in blamed))
        before = row if night.run.role == Role.HISTORY else before
    return sorted(found, key=lambda upgrade: (not upgrade.blamed, -abs((upgrade.ratio or 1) - 1), -upgrade.row))


def telling_keys(versions: list[dict[str, Version]], upgrades: list[Upgrade], blamed: Collection[str]) -> list[str]:
    """Every version's name: the blamed, the upgraded, those that keep moving, and the rest."""
    keys = sorted({key for night in versions for key in night}, key=lambda key: _rank(key, blamed))
    moved = {key for night in versions for key, version in night.items() if version.was}
    upgraded = [key for upgrade in upgrades for key in upgrade.versions]
    return list(dict.fromkeys([*(k for k in keys if k in blamed), *upgraded, *(k for k in keys if k in moved), *keys]))


def _rank(key: str, blamed: Collection[str]) -> tuple[bool, bool, str]:
    return key not in blamed, not any(word in key.lower() for word in _TOOLCHAIN), key.lower()
