"""What a reader of a log's lines is given, and what CI services and wrappers put in front of those lines."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime
from typing import ClassVar

from ingest.formats.files.source import TIMESTAMP, without_colour
from ingest.formats.logs.result_batches import ResultBatch, Shortcut
from ingest.formats.reading import Rank, Reading
from ingest.schema.results import Cache

STEP_START = "##[group]Run "
JOB_START = "Current runner version: "

_CLOCK = r"(?:\d{4}-\d\d-\d\d[T ])?\d\d:\d\d:\d\d(?:[.,]\d+)?Z?"
# `gh run view --log` puts the job and the step first, and GitLab a stream's number after the time.
OF_THE_RUNNER = re.compile(
    rf"(?:[^\t\n]*+\t(?P<step>[^\t\n]*+)\t)?\ufeff?(?P<time>{TIMESTAMP})(?: \d\d[OE][ +]| |$)|\ufeff", re.MULTILINE
)
_OF_A_WRAPPER = re.compile(
    rf"\[{_CLOCK}\](?:.?:\t)? ?(?:\[Step \d+/\d+\] )?"  # Jenkins and TeamCity
    rf"|{_CLOCK}(?:  ?|$)"  # Jenkins' console and `ts`
    r"|#\d+ \d+\.\d+(?: |$)"  # `docker build`
    r"|[a-z][\w.-]{0,80}+(?<=\d) ++\|(?: |$)"  # `docker compose`
)
_WRAPPERS_START = "[#0123456789"
# Ids, hashes and dates: runs of digits or of hex that are too long for a count or a version.
_OF_ONE_RUN = re.compile(
    r"(?=[0-9a-f-]{7})(?:[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}|\d{4}-\d\d-\d\d(?:T[\d:.]{5,20}Z?)?"
    r"|(?=[a-f]{0,20}\d)[0-9a-f]{7,})"
)
_TITLE_CHARS = 200


@dataclass(slots=True)
class Scene:
    """Where the scan is, and what one reader knows and another needs."""

    raw_line: Callable[[], str]  # the line being read, with the runner's prefix
    line_before: Callable[[], str]
    rest_of_group: Callable[[], str]  # the lines after this one, with their prefixes, up to the next `##[` or `env:`
    parts_read: Callable[[], int]  # grows with each test or build that any reader finds
    # These two pass on the output of tests that they list themselves.
    in_ctest: bool = False  # or in Meson
    in_nextest: bool = False
    in_gradle_cache: bool = False  # the cache library's lines are then its action's to read
    running_test: str | None = None  # pytest has named it, and its output comes before its outcome
    restored: list[Cache] = field(default_factory=list)  # from the Actions cache
    first_instant: datetime | None = None
    last_instant: datetime | None = None  # known at the end


class LineReader:
    """Reads one tool's lines in a log. To add one, subclass this and list it in `registry.LINE_READERS`.

    `read` gets each line that holds one of `markers`, with no timestamp, colour or trailing space. Markers are found
    before colour is removed, so none may span a change of colour; each should be rare and four bytes or more.
    """

    format_name: ClassVar[str]
    markers: ClassVar[tuple[bytes, ...]]
    # Markers that other tools print by the thousand. They count from `self.listening = True` until it is set false.
    common_markers: ClassVar[tuple[bytes, ...]] = ()
    rank: ClassVar[Rank] = Rank.CONSOLE
    finds_parts: ClassVar[bool] = True  # false where its times are never among a job's tests and units
    # The lines that these match may go to `read_run`, in place of going to any reader's `read`.
    shortcuts: ClassVar[tuple[Shortcut, ...]] = ()

    listening = False

    def __init__(self, reading: Reading, scene: Scene) -> None:
        self.reading = reading
        self.scene = scene

    def read(self, line: str) -> bool | None:
        """Return True to be given the next line too, whether or not it holds a marker."""
        raise NotImplementedError

    def read_run(self, run: ResultBatch) -> None:
        raise NotImplementedError

    def waiting(self) -> int:
        """How many records it holds that are not in its reading yet. They are limited as measurements are."""
        return 0

    def finish(self) -> None:
        """Called after the last line."""


def text_of(raw: bytes) -> str:
    """A line as its tool wrote it, less colour and trailing space."""
    if raw[27:29] == b"Z " and raw[10:11] == b"T":  # nearly every line of a job log
        line = raw[29:].decode()
        if "\x1b" in line or "^" in line:
            line = without_colour(line)
    else:
        line = without_colour(raw.decode())
        if prefix := OF_THE_RUNNER.match(line):
            line = line[prefix.end() :]
    if (line[:1] in _WRAPPERS_START or " |" in line) and (prefix := _OF_A_WRAPPER.match(line)):
        line = line[prefix.end() :]
    return line.rstrip()


def instant_of(raw_line: str) -> datetime | None:
    return instant_in(OF_THE_RUNNER.match(raw_line))


def instant_in(prefix: re.Match[str] | None) -> datetime | None:
    try:
        return datetime.fromisoformat(prefix["time"]) if prefix and prefix["time"] else None
    except ValueError:
        return None


def title_of(command: str) -> str:
    """A name for what a command does, which is the same in the next run."""
    return _OF_ONE_RUN.sub("*", " ".join(command[: 5 * _TITLE_CHARS].split()))[:_TITLE_CHARS].rstrip()
