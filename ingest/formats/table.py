"""Every format that is read. Each has a section in docs/formats.md."""

from collections.abc import Callable
from typing import NamedTuple

from ingest.errors import InputError
from ingest.formats import junit
from ingest.formats.actions_cache import ActionsCache
from ingest.formats.logs import LineReader, read_log
from ingest.formats.reading import Rank, Reading
from ingest.formats.source import Source
from ingest.formats.workflow import Workflow


class FileFormat(NamedTuple):
    name: str
    recognises: Callable[[Source], bool]
    read: Callable[[Source, Reading], None]
    rank: Rank = Rank.REPORT


# Formats that fill a file. The first to recognise a file reads it.
FILE_FORMATS = (
    FileFormat("junit", junit.recognises, junit.read),
)

# Any other text is a log, which all of these read at once.
LINE_READERS: tuple[type[LineReader], ...] = (
    Workflow,
    ActionsCache,
)


def read_source(source: Source) -> list[Reading]:
    if source.is_binary:
        raise InputError("skipped: it is not text, nor a zip, tar or gzip archive")
    for candidate in FILE_FORMATS:
        if candidate.recognises(source):
            reading = Reading(source.name, candidate.name, candidate.rank)
            candidate.read(source, reading)
            return [reading]
    if source.head.startswith("<?xml"):
        raise InputError("skipped: it is XML, but not a JUnit report")
    return read_log(source, LINE_READERS)
