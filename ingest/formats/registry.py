"""Every format that is read. Each is listed in docs/formats.md, and its module loads when it is first tried."""

from importlib import import_module
from typing import Any, NamedTuple

from ingest.errors import InputError
from ingest.formats.files.source import JOB_LOG_LINE, Source
from ingest.formats.reading import Rank, Reading


class FileFormat(NamedTuple):
    name: str
    recognises: str  # a function of a Source
    read: str  # a function of a Source and a Reading
    rank: Rank = Rank.REPORT


# Formats that fill a file. The first to recognise a file reads it.
FILE_FORMATS = (
    FileFormat("trx", "readers.trx.recognises", "readers.trx.read"),
    FileFormat("record", "readers.record.recognises", "readers.record.read", Rank.RECORD),
    FileFormat("junit", "readers.junit.recognises", "readers.junit.read"),
    FileFormat("ninja", "readers.ninja.recognises", "readers.ninja.read"),
    FileFormat("time-trace", "readers.time_trace.recognises", "readers.time_trace.read", Rank.DETAIL),
    FileFormat("ccache-log", "readers.ccache_log.recognises", "readers.ccache_log.read", Rank.CALLS),
    FileFormat("torch-trace", "readers.torch_trace.recognises", "readers.torch_trace.read"),
    FileFormat("cargo", "readers.cargo.recognises", "readers.cargo.read"),
    FileFormat("ccache", "logs.ccache.recognises_json", "logs.ccache.read_json"),
    FileFormat("sccache", "logs.sccache.recognises_json", "logs.sccache.read_json"),
    FileFormat("meson", "logs.meson.recognises_json", "logs.meson.read_json", Rank.DETAIL),
    FileFormat("plain-json", "readers.plain.recognises_json", "readers.plain.read_json"),
    FileFormat("dynamo", "readers.dynamo.recognises", "readers.dynamo.read"),
    FileFormat("plain-csv", "readers.plain.recognises_csv", "readers.plain.read_csv"),
    FileFormat("proc-stat", "readers.proc_stat.recognises", "readers.proc_stat.read", Rank.USAGE),
)

# Any other text is a log, which all of these subclasses of `logs.lines.LineReader` read at once, in this order.
LINE_READERS = (
    "logs.workflow.Workflow",
    "logs.steps.Steps",
    "logs.environment.Environment",
    "logs.gradle_cache.GradleCache",
    "logs.actions_cache.ActionsCache",
    "logs.ccache.Ccache",
    "logs.sccache.Sccache",
    "logs.ctest.CTest",
    "logs.ctest_log.CTestLog",
    "logs.meson.Meson",
    "logs.gtest.GoogleTest",
    "logs.pytest_log.Pytest",
    "logs.unittest_log.Unittest",
    "logs.plugin_block.PluginBlock",
    "logs.record_block.RecordBlock",
    "logs.vllm.Vllm",
    "logs.pytorch_runner.PytorchRunner",
    "logs.dynamo_log.DynamoLog",
    "logs.cargo_log.CargoLog",
    "logs.rust_tests.Nextest",
    "logs.rust_tests.Libtest",
    "logs.go.Go",
    "logs.swift.Swift",
    "logs.dotnet.Dotnet",
    "logs.maven.Maven",
    "logs.gradle.Gradle",
    "logs.bazel.Bazel",
    "logs.buildx.Buildx",
)


def load(entry: str) -> Any:
    module, _, name = entry.rpartition(".")
    return getattr(import_module(f"ingest.formats.{module}"), name)


def read_source(source: Source) -> list[Reading]:
    if source.is_binary:
        raise InputError("skipped: it is not text, nor a zip, tar or gzip archive")
    # A job or a test may print a table or a report, and its log is still a log.
    is_log = JOB_LOG_LINE.match(source.head, 0, 4096) or source.head.startswith(("Start testing: ", "Log of Meson"))
    for candidate in () if is_log else FILE_FORMATS:
        if load(candidate.recognises)(source):
            reading = Reading(source.name, candidate.name, candidate.rank)
            load(candidate.read)(source, reading)
            return [reading, *reading.enclosed]
    if source.head[:15].lower().startswith(("<?xml", "<!doctype", "<html")):
        raise InputError("skipped: it is XML or HTML, but neither a JUnit or TRX report nor cargo's timings")
    if source.is_json and source.path.lower().endswith((".json", ".jsonl")):  # a log may start with a line of JSON
        raise InputError("skipped: it is JSON, but holds no timings in a known form")
    from ingest.formats.logs.scan import read_log

    return read_log(source, tuple(map(load, LINE_READERS)))
