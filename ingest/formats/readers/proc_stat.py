"""clang's `-fproc-stat-report=FILE`: a row for each process, with its output, CPU time, user time and peak memory."""

import re

from ingest.formats.files.source import Source
from ingest.formats.reading import Reading, check_counts, quoted
from ingest.schema.results import Measurement

# A spreadsheet drops the quotes, and may change the commas.
_ROW = re.compile(
    r"""[" ]* [\w.+-]{1,60} [" ]* ([,;\t])
        [" ]*+ ((?:\\.|[^"\\]){1,4096}?) [" ]*+ \1
        [" ]* (\d{1,15}) [" ]* \1
        [" ]* (\d{1,15}) [" ]* \1
        [" ]* (\d{1,12}) [" ,;\t]*""",
    re.VERBOSE,
)
_TOOL = re.compile(r'[" ]*(?:[\w.-]{1,60}-)?(?:clang|ld|lld|link|as|gcc|g\+\+)\b', re.IGNORECASE)
_FIRST_LINES = 5
_ESCAPED = re.compile(r"\\(.)")
# ccache preprocesses first, in a process of its own.
_NO_UNIT = re.compile(r"-|/dev/null|nul|.*\.(?:ii?|mii?|cui)", re.IGNORECASE)


def recognises(source: Source) -> bool:
    return any(
        _TOOL.match(line) and _ROW.fullmatch(line) for line in source.head.split("\n", _FIRST_LINES)[:_FIRST_LINES]
    )


def read(source: Source, reading: Reading) -> None:
    """Clang appends, so of two rows for one output the later stands."""
    units: dict[str, Measurement] = {}
    for number, line in enumerate(source.lines(), 1):
        if row := _ROW.fullmatch(line.strip()):
            if not _NO_UNIT.fullmatch(output := _ESCAPED.sub(r"\1", row[2])):
                figures = {"cpu_seconds": int(row[3]) / 10**6, "peak_memory_bytes": int(row[5]) * 1024}
                units[output] = Measurement("unit", output, rare=figures)
                check_counts(len(units), 0)
        elif line.strip(' \t,;"'):
            reading.warn(f"line {number:,} is cut short or damaged: {quoted(line)}")
    reading.results.measurements += units.values()
    reading.recognised = reading.may_be_copy = True
