"""pytest's id for a test, such as `tests/test_a.py::TestA::test_b`, which is what pytest-split goes by."""

import re
from collections import Counter
from collections.abc import Iterable
from functools import lru_cache

from ingest.schema.names import location

_TEST_FILE = re.compile(r"test_\w*|\w*_test")  # what pytest collects by default


def is_node_id(name: str) -> bool:
    return ".py::" in name.partition("[")[0]


def node_id(name: str) -> str:
    """A name that is no Python test's is left as it is.

    JUnit and unittest give `tests.test_a.TestA`, which does not say where folders, the file and classes end.
    """
    owner = location("test", name)
    if name.startswith(f"{owner}::"):
        test = name[len(owner) + 2 :]
    elif f" ({owner}" in name and "[" not in name:
        test = name.partition(" ")[0]
    else:
        return name
    if not owner or "/" in owner or is_node_id(name) or owner.partition(".")[0] == "__main__":
        return name
    if "::" in test.partition("[")[0] or not (place := _file_and_classes(owner, test.startswith("test_"))):
        return name
    return f"{place}::{test}"


@lru_cache(maxsize=16_384)  # many tests share one
def _file_and_classes(owner: str, named_like_a_test: bool) -> str | None:
    parts = re.split(r"\.(?!\d)|(?<!\d)\.", owner)  # `v1.2` is one folder
    modules = _modules(parts, named_like_a_test)
    return "::".join(["/".join(parts[:modules]) + ".py", *parts[modules:]]) if modules else None


def _modules(parts: list[str], named_like_a_test: bool) -> int:
    """How many parts name folders and the file. Failing a test file's name, classes are known by their capital."""
    if files := [at for at, part in enumerate(parts, 1) if _TEST_FILE.fullmatch(part)]:
        return files[-1]
    if not named_like_a_test:
        return 0
    return max((at for at, part in enumerate(parts, 1) if not part.lstrip("_")[:1].isupper()), default=0)


def doubts(names: Iterable[str]) -> list[str]:
    """Why pytest-split may not find these tests by their `node_id`."""
    counts = Counter("exact" if is_node_id(name) else "foreign" if node_id(name) == name else "guess" for name in names)
    share = {kind: f"{count:,} of {counts.total():,}" for kind, count in counts.items()}
    found = []
    if "guess" in counts:
        found.append(
            f"The ids of {share['guess']} tests are a guess from JUnit's dotted names, unless pytest -v named them in "
            "the log. pytest-split ignores a wrong id. With pytest-compilewatch installed, they are exact."
        )
    if "foreign" in counts:
        found.append(f"The names of {share['foreign']} tests are not pytest's, so pytest-split will not match them.")
    return found
