"""Test ids with a part that changes in every run, such as an object's address. Each keeps one history."""

import re
from collections import Counter
from dataclasses import replace

import numpy as np

from ingest.schema.catalogue import Ids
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


def with_lasting_names(measurements: list[Measurement], labels: Ids) -> list[Measurement]:
    """Puts `…` for what changes. `labels` is what `Catalogue.find` gave: a name that has one stays as it is."""
    new = [row for row in np.flatnonzero(labels < 0).tolist() if _is_worth_a_look(measurements[row])]
    if not new:
        return measurements
    lasting, renamed = _lasting({m.name for m in measurements if _is_worth_a_look(m)}), list(measurements)
    for row in new:
        old = measurements[row]
        if lasting[old.name] != old.name:
            renamed[row] = replace(old, name=lasting[old.name], details=(old.details or {}) | {GIVEN_NAME: old.name})
    return renamed


def _is_worth_a_look(measurement: Measurement) -> bool:
    """Far quicker than the patterns, for a suite of very many."""
    name = measurement.name
    has_a_sign = (
        "0x" in name or "tmp" in name or "@" in name or "junit" in name or ("-" in name and name.count("-") > 1)
    )
    return has_a_sign and measurement.kind == "test"


def _lasting(names: set[str]) -> dict[str, str]:
    surely = {name: _PARAMETERS.sub(lambda found: _ALWAYS_CHANGING.sub("…", found[0]), name) for name in names}
    perhaps = {name: _PERHAPS_CHANGING.sub("…", name) for name in surely.values()}
    namesakes = Counter(perhaps.values())
    return {given: perhaps[name] if namesakes[perhaps[name]] == 1 else name for given, name in surely.items()}
