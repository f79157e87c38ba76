"""Tables and names for a terminal."""

from collections.abc import Iterator, Sequence


def aligned(rows: Sequence[tuple[str, ...]], right: int) -> Iterator[str]:
    """The first `right` columns are set flush right."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        cells = [cell.rjust(widths[at]) if at < right else cell.ljust(widths[at]) for at, cell in enumerate(row[:-1])]
        yield "  " + "  ".join([*cells, row[-1]])


def printable(text: str) -> str:
    """Names are a stranger's text, and must not drive the terminal."""
    return text if text.isprintable() else "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)
