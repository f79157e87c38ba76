"""Numbers as programs and spreadsheets write them in any locale."""

import re
import unicodedata

from ingest.formats.reading import Reading, quoted
from ingest.schema.metrics import COUNT_FIELDS
from ingest.schema.results import Measurement

_NOT_MEASURED = {"", "-", "–", "—", "n/a", "na", "#n/a", "null", "none"}
_SECONDS_SUFFIX = re.compile(r"(?<=\d)\s?(?:s|secs?|seconds?)$")
_SPACING = re.compile(r"(?<=\d)[\s'’](?=\d{3}(?!\d))")
_GROUPED = {mark: re.compile(rf"[+-]?[1-9]\d{{0,2}}(?:{re.escape(mark)}\d{{3}})+") for mark in ",."}
_CLOCK = re.compile(r"(?:(\d{1,3})\.)?(\d\d?):(\d\d):(\d\d(?:[.,]\d+)?)")
_UNIT_SECONDS = {"us": 1e-6, "ms": 1e-3, "s": 1, "m": 60, "h": 3600}

DURATION = r"(?:\d{1,9}(?:\.\d{1,9})?(?:us|ms|s|m|h) ?){1,3}"


def seconds_in(duration: str) -> float:
    """Of text that matches `DURATION`, such as `1h 2m 3s` or `850ms`."""
    parts = re.findall(r"([\d.]+)([a-z]+)", duration)
    return round(sum(float(amount) * _UNIT_SECONDS[unit] for amount, unit in parts), 6)


def clock_seconds(clock: str) -> float | None:
    """Of .NET's `00:04:10.50`, which may have days in front."""
    if not (found := _CLOCK.fullmatch(clock.strip())):
        return None
    days, hours, minutes, seconds = (float((part or "0").replace(",", ".")) for part in found.groups())
    return round(((days * 24 + hours) * 60 + minutes) * 60 + seconds, 7)


def decimal_mark(text: str) -> str | None:
    """The decimal mark that this number proves. `1,234` and `12` prove none."""
    marks = [character for character in text if character in ",."]
    if not marks:
        return None
    if len(set(marks)) == 2:
        return marks[-1]
    if len(marks) > 1:
        return "." if marks[0] == "," else ","
    return None if is_ambiguous(text) else marks[0]


def is_ambiguous(text: str) -> bool:
    """`1,234` is a little over one or a little over a thousand."""
    return text.count(",") + text.count(".") == 1 and any(form.fullmatch(text.strip()) for form in _GROUPED.values())


def parse_number(text: str, mark: str = ".") -> float:
    """`mark` is the decimal mark to assume where the number proves none. Raises ValueError."""
    text = _SPACING.sub("", text.strip()).replace("−", "-")
    mark = decimal_mark(text) or mark
    grouping = "," if mark == "." else "."
    whole, found, fraction = text.partition(mark)
    if "_" in text or (grouping in whole and not _GROUPED[grouping].fullmatch(whole)):
        raise ValueError(text)
    return float(whole.replace(grouping, "") + ("." if found else "") + fraction)


class Figures:
    """Sets measurements' fields from text. Those like `1,234` wait until the file's other numbers have settled them."""

    def __init__(self, reading: Reading) -> None:
        self._reading = reading
        self._waiting: list[tuple[Measurement, str, str]] = []
        self._marks: set[str | None] = set()

    def set(self, item: Measurement, field: str, text: str) -> None:
        if field in COUNT_FIELDS and text.isdecimal() and len(text) < 20:  # as nearly every count is
            item.set_figure(field, int(text))
            return
        text = unicodedata.normalize("NFKC", text[:100]).strip()
        if field not in COUNT_FIELDS:
            text = _SECONDS_SUFFIX.sub("", text)
        if text.lower() in _NOT_MEASURED:
            return
        try:
            item.set_figure(field, parse_number(text))
        except ValueError:
            self._reading.warn(f"left out {field} of {quoted(item.name)}: {quoted(text)} is not a number")
            return
        self._marks.add(decimal_mark(text))
        if is_ambiguous(text):
            self._waiting.append((item, field, text))

    def settle(self, likely_mark: str | None = None) -> None:
        """With no evidence, a point is a decimal point and a comma in a count groups thousands."""
        proved = self._marks - {None}
        mark = proved.pop() if len(proved) == 1 else None if proved else likely_mark
        for item, field, text in self._waiting:
            if mark or "." in text or field in COUNT_FIELDS:
                item.set_figure(field, parse_number(text, mark or "."))
            else:
                item.set_figure(field, None)
                self._reading.warn(
                    f"left out {field} of {quoted(item.name)}: the comma in {quoted(text)} is ambiguous, as it may "
                    "mark decimals or thousands; write the number with a decimal point"
                )
