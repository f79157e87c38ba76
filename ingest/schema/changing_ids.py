"""Test ids with a part that changes in every run, such as an object's address. Each keeps one history."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace

from ingest.schema.catalogue import Catalogue
from ingest.schema.columns import GIVEN_NAME
from ingest.schema.results import Measurement

_PARAMETERS = re.compile(r"[\[( ].*", re.DOTALL)
_ALWAYS_CHANGING = re.compile(
    r"""(?<=\ at\ 0x)[0-9A-Fa-f]{6,}                # Python's default repr
    | (?<=[/\\]tmp)[a-z0-9_]{8}(?!\w)              # tempfile
    | (?<=[/\\]tmp\.)[A-Za-z0-9]{10}\b              # mktemp
    | (?<=[/\\]\.tmp)[A-Za-z0-9]{6}\b               # Rust's tempfile
    | (?<=[/\\]pytest-)\d+(?:[/\\]+popen-gw\d+)?(?=[/\\])  # tmp_path
    | (?<=[/\\]junit)-?\d{6,}                       # @TempDir
    """,
    re.VERBOSE,
)
# A suite may also list these as constants, and then they are all that tells its tests apart.
_PERHAPS_CHANGING = re.compile(
    r"""(?i)(?<![0-9a-f])[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}  # a UUID
    | (?<=0x)[0-9a-f]{9,16}\b                       # an address
    | (?<=\w@)[0-9a-f]{6,8}\b                       # Java's default toString
    | (?<=/tmp/)[\w.-]*\d[\w.-]*                    # any other temporary path
    """,
    re.VERBOSE,
)


def with_lasting_names(measurements: list[Measurement], catalogue: Callable[[], Catalogue]) -> list[Measurement]:
    """Puts `…` for what changes, unless the catalogue already has the very name."""
    rows = [row for row, m in enumerate(measurements) if m.kind == "test" and _is_worth_a_look(m.name)]
    if not rows:
        return measurements
    suspects, renamed = [measurements[row] for row in rows], list(measurements)
    labels = catalogue().find(suspects).tolist()
    for row, old, label, name in zip(rows, suspects, labels, _lasting([m.name for m in suspects]), strict=True):
        if label < 0 and name != old.name:
            renamed[row] = replace(old, name=name, details=(old.details or {}) | {GIVEN_NAME: old.name})
    return renamed


def _is_worth_a_look(name: str) -> bool:
    """Far quicker than the patterns, for a suite of very many."""
    return "0x" in name or "tmp" in name or "@" in name or "junit" in name or name.count("-") > 1


def _lasting(names: Sequence[str]) -> list[str]:
    surely = [_PARAMETERS.sub(lambda found: _ALWAYS_CHANGING.sub("…", found[0]), name) for name in names]
    perhaps = {name: _PERHAPS_CHANGING.sub("…", name) for name in surely}
    namesakes = Counter(perhaps.values())
    return [perhaps[name] if namesakes[perhaps[name]] == 1 else name for name in surely]
