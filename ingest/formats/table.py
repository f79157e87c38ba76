"""Every format that is read. Each has a section in docs/formats.md."""

from collections.abc import Callable
from typing import NamedTuple

from ingest.errors import InputError
from ingest.formats import cargo, ccache, dynamo, junit, ninja, plain, sccache, time_trace
from ingest.formats.actions_cache import ActionsCache
from ingest.formats.ctest import CTest
from ingest.formats.environment import Environment
from ingest.formats.gtest import GoogleTest
from ingest.formats.logs import LineReader, read_log
from ingest.formats.plugin_block import PluginBlock
from ingest.formats.pytest_log import Pytest
from ingest.formats.reading import Rank, Reading
from ingest.formats.source import Source
from ingest.formats.unittest_log import Unittest
from ingest.formats.workflow import Workflow


class FileFormat(NamedTuple):
    name: str
    recognises: Callable[[Source], bool]
    read: Callable[[Source, Reading], None]
    rank: Rank = Rank.REPORT


# Formats that fill a file. The first to recognise a file reads it.
FILE_FORMATS = (
    FileFormat("junit", junit.recognises, junit.read),
    FileFormat("ninja", ninja.recognises, ninja.read),
    FileFormat("time-trace", time_trace.recognises, time_trace.read, Rank.DETAIL),
    FileFormat("cargo", cargo.recognises, cargo.read),
    FileFormat("ccache", ccache.recognises_json, ccache.read_json),
    FileFormat("sccache", sccache.recognises_json, sccache.read_json),
    FileFormat("dynamo", dynamo.recognises, dynamo.read),
    FileFormat("plain-json", plain.recognises_json, plain.read_json),
    FileFormat("plain-csv", plain.recognises_csv, plain.read_csv),
)

# Any other text is a log, which all of these read at once.
LINE_READERS: tuple[type[LineReader], ...] = (
    Workflow,
    Environment,
    ActionsCache,
    ccache.Ccache,
    sccache.Sccache,
    CTest,
    GoogleTest,
    PluginBlock,
    Pytest,
    Unittest,
)


def read_source(source: Source) -> list[Reading]:
    if source.is_binary:
        raise InputError("skipped: it is not text, nor a zip, tar or gzip archive")
    for candidate in FILE_FORMATS:
        if candidate.recognises(source):
            reading = Reading(source.name, candidate.name, candidate.rank)
            candidate.read(source, reading)
            return [reading]
    if source.head[:15].lower().startswith(("<?xml", "<!doctype", "<html")):
        raise InputError("skipped: it is XML or HTML, but neither a JUnit report nor cargo's timings")
    if source.is_json and source.path.lower().endswith((".json", ".jsonl")):  # a log may start with a line of JSON
        raise InputError("skipped: it is JSON, but holds no timings in a known form")
    return read_log(source, LINE_READERS)
