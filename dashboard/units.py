"""Quantities as people say them, the same in findings, comments and pages."""

from ingest.schema.metrics import Unit

MISSING = "–"


def duration(seconds: float | None) -> str:
    """`420 ms`, `52.1 s`, `11m 05s` or `2h 04m`."""
    if seconds is None or seconds != seconds:
        return MISSING
    sign, size = "−" if seconds < 0 else "", abs(seconds)
    if size < 0.0005:
        return "0 s"
    if size < 0.9995:
        return f"{sign}{size * 1000:.0f} ms"
    if size < 59.95:
        return f"{sign}{size:.1f} s"
    if size < 3599.5:
        minutes, rest = divmod(round(size), 60)
        return f"{sign}{minutes}m {rest:02}s"
    hours, minutes = divmod(round(size / 60), 60)
    return f"{sign}{hours:,}h {minutes:02}m"


def delta(seconds: float | None) -> str:
    """A duration that always shows its direction."""
    return f"+{duration(seconds)}" if seconds is not None and seconds >= 0.0005 else duration(seconds)


def percent_change(before: float | None, after: float | None) -> str:
    if not before or after is None:
        return MISSING
    change = round((after / before - 1) * 100)
    return f"{change:+,}%".replace("-", "−") if change else "0%"


def size(size_bytes: float | None) -> str:
    """In the binary multiples that GitHub calls KB, MB and GB."""
    if size_bytes is None:
        return MISSING
    for power, unit in ((30, "GB"), (20, "MB"), (10, "KB")):
        if size_bytes >= 2**power:
            return f"{size_bytes / 2**power:,.1f}".removesuffix(".0") + f" {unit}"
    return f"{size_bytes:.0f} B"


def quantity(value: float | None, unit: Unit) -> str:
    if unit is Unit.COUNT:
        return MISSING if value is None else f"{value:,.0f}"
    return size(value) if unit is Unit.BYTES else duration(value)


def counted(count: int, noun: str) -> str:
    """`1 test`, `3,000 tests`."""
    plural = "es" if noun.endswith(("s", "ch")) else "s"
    return f"{count:,} {noun}{'' if count == 1 else plural}"
