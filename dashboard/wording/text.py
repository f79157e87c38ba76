"""Fills in sentences. A placeholder's format says what it holds: `{took:time}`, `{runs:n run}`, `{key:name}`.

Users' text is only ever a value, never part of a template.
"""

from collections.abc import Callable, Mapping, Sequence
from itertools import takewhile
from operator import eq
from string import Formatter
from typing import Any, NamedTuple

from dashboard.analysis.model.environment import IMAGE_VERSION, MATRIX_VALUE, RUNNER_LABEL, SHARD_COUNT
from dashboard.units import counted, delta, duration, percent_change, size
from ingest.schema.names import source_of
from ingest.schema.results import Json

MOST_NAMED = 3  # in one sentence
MOST_TOLD = 2  # of what takes a clause each, such as reasons
QUOTE_LENGTH = 200

_SUBJECTS = {
    MATRIX_VALUE: "a matrix value",
    RUNNER_LABEL: "the runner label",
    IMAGE_VERSION: "the runner image",
    SHARD_COUNT: "the number of shards",
    "cpu": "the CPU",
}


class Words(NamedTuple):
    summary: str
    advice: str = ""
    title: str = ""  # where it can be more exact than its type's


def quote(text: object) -> str:
    """The first line of a user's text, short enough for a summary."""
    line = str(text).strip().partition("\n")[0].strip()
    return line if len(line) <= QUOTE_LENGTH else f"{line[: QUOTE_LENGTH - 1]}…"


def beside(text: str, other: str, limit: int = QUOTE_LENGTH) -> str:
    """A version cut to fit, around the place where it first differs from another."""
    shared = sum(takewhile(bool, map(eq, text, other)))
    start = shared - limit // 3
    if max(len(text), len(other)) > limit and start > limit // 6:
        text = f"…{text[min(start, max(len(text), len(other)) - limit + 1) :]}"
    return text if len(text) <= limit else f"{text[: limit - 1]}…"


def sentences(*parts: str) -> str:
    return " ".join(filter(None, parts))


def size_of_change(before: float, after: float) -> str:
    """`rose 35% (52.1 s → 70.3 s)`."""
    percent = percent_change(before, after).lstrip("+−")
    return f"{'rose' if after > before else 'fell'} {percent} ({duration(before)} → {duration(after)})"


def say_when(facts: Json) -> str:
    """Ends a sentence: "between 1a2b3c4 and 5d6e7f8", or "when TORCH_VERSION went from 2.8 to 2.9"."""
    if facts["cause"] in ("environment", "runner") and facts["environment"]:
        return say("when {environment:changes}", facts)
    if facts["same_commit"]:
        return "with no change of commit or of any recorded version"
    where = "in {this}" if facts["on_pull"] else "between {before_sha:.7} and {after_sha:.7}"
    where += ", with a change to {files:names}" if facts.get("files") else ""
    return say(where + (" (also, {environment:changes})" if facts["environment"] else ""), facts)


def _names(names: Sequence[str]) -> str:
    more = f" and {len(names) - MOST_NAMED:,} more" if len(names) > MOST_NAMED else ""
    return ", ".join(map(quote, names[:MOST_NAMED])) + more


def _reasons(reasons: Sequence[str]) -> str:
    more = f" (and {len(reasons) - MOST_TOLD:,} more)" if len(reasons) > MOST_TOLD else ""
    return "; ".join(quote(reason).rstrip(".") for reason in reasons[:MOST_TOLD]) + more


def _changes(moved: Mapping[str, Sequence[str]]) -> str:
    named = [
        f"{_SUBJECTS.get(key) or quote(key)} went from {quote(beside(old, new))} to {quote(beside(new, old))}"
        for key, (old, new) in moved.items()
    ]
    return " and ".join(named[:MOST_NAMED]) + (f" (and {len(named) - MOST_NAMED} more)" if named[MOST_NAMED:] else "")


def _items(subject: Json) -> str:
    """`test_a`, `test_a and test_b`, or `12 tests (test_a, test_b, …)`."""
    names = [
        quote(source_of(item["name"])) + (f" [{', '.join(item['params'].values())}]" if item["params"] else "")
        for item in subject["first"]
    ]
    return " and ".join(names) if subject["count"] <= 2 else f"{_count(subject)} ({', '.join(names)}, …)"


def _count(subject: Json) -> str:
    return counted(subject["count"], subject["noun"])


_FORMATS: dict[str, Callable[[Any], str]] = {
    "time": duration,
    "delta": delta,
    "size": size,
    "name": quote,
    "names": _names,
    "reasons": _reasons,
    "changes": _changes,
    "items": _items,
    "count": _count,
    "file": lambda unit: quote(source_of(unit).rpartition("/")[2]),
    "moved": lambda sides: size_of_change(*sides),
    "when": say_when,
}


class _Formatter(Formatter):
    def format_field(self, value: Any, format_spec: str) -> str:
        if format_spec.startswith("n "):
            return counted(value, format_spec[2:])
        return _FORMATS[format_spec](value) if format_spec in _FORMATS else format(value, format_spec)


def say(template: str, facts: Json, **more: object) -> str:
    """`{facts:when}` reads all of the facts."""
    return _Formatter().vformat(template, (), {**facts, **more, "facts": facts})
