"""What CI services and wrappers put in front of a tool's lines."""

import re

from ingest.formats.files.source import TIMESTAMP, without_colour

_CLOCK = r"(?:\d{4}-\d\d-\d\d[T ])?\d\d:\d\d:\d\d(?:[.,]\d+)?Z?"
# `gh run view --log` puts the job and the step first, and GitLab a stream's number after the time.
_OF_THE_RUNNER = re.compile(rf"(?:[^\t]*\t[^\t]*\t)?\ufeff?{TIMESTAMP}(?: \d\d[OE][ +]| |$)|\ufeff")
_OF_A_WRAPPER = re.compile(
    rf"\[{_CLOCK}\](?:.?:\t)? ?(?:\[Step \d+/\d+\] )?"  # Jenkins and TeamCity
    rf"|{_CLOCK}(?:  ?|$)"  # Jenkins' console and `ts`
    r"|#\d+ \d+\.\d+(?: |$)"  # `docker build`
)


def text_of(raw: bytes) -> str:
    """A line as its tool wrote it, less colour and trailing space."""
    if raw[27:29] == b"Z " and raw[10:11] == b"T":  # nearly every line of a job log
        line = without_colour(raw[29:].decode(errors="replace"))
    else:
        line = _without(_OF_THE_RUNNER, without_colour(raw.decode(errors="replace")))
    return _without(_OF_A_WRAPPER, line).rstrip()


def _without(prefix: re.Pattern[str], line: str) -> str:
    found = prefix.match(line)
    return line[found.end() :] if found else line
