"""Numbers as programs and spreadsheets write them in any locale."""

import re

_SPACING = re.compile(r"(?<=\d)[\s'’](?=\d{3}(?!\d))")
_GROUPED = {mark: re.compile(rf"[+-]?[1-9]\d{{0,2}}(?:{re.escape(mark)}\d{{3}})+") for mark in ",."}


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
