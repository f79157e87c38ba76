"""Gradle's console output: each build's time, its tasks from the build cache, and the tests that it lists."""

import re

from ingest.formats.logs.lines import LineReader, Scene
from ingest.formats.logs.remote_cache import Refusals
from ingest.formats.numbers import DURATION, seconds_in
from ingest.formats.reading import Reading
from ingest.schema.results import Cache, Measurement

_BUILD = re.compile(rf"BUILD (SUCCESSFUL|FAILED) in ({DURATION})")
_TASKS = re.compile(r"\d+ actionable tasks?: (.*)")
_COUNT = re.compile(r"(\d{1,9}) (executed|from cache)")
# The time is the test-logger plugin's.
_TEST = re.compile(rf"([^\s>].{{0,4000}}) (PASSED|FAILED|SKIPPED)(?: \(({DURATION})\))?$")
_EXECUTOR = re.compile(r"Gradle Test Run \S+ > Gradle Test Executor \d+ > ")


class Gradle(LineReader):
    format_name = "gradle"
    finds_parts = False
    markers = (b"> Task ", b"BUILD SUCCESSFUL", b"BUILD FAILED", b" actionable task", b" remote build cache")
    common_markers = (b"PASSED", b"FAILED", b"SKIPPED")

    def __init__(self, reading: Reading, scene: Scene) -> None:
        super().__init__(reading, scene)
        self._refusals = Refusals(reading, "gradle", r"Could not (?:load|store) entry .{0,200}remote build cache")

    def read(self, line: str) -> bool:
        if line.startswith("> Task "):
            self.listening = True
        elif build := _BUILD.match(line):
            outcome = "passed" if build[1] == "SUCCESSFUL" else "failed"
            self.reading.add_total(Measurement("step", "Gradle", outcome, seconds_in(build[2])))
            self.listening = False
        elif tasks := _TASKS.match(line):  # those that are up to date asked no cache
            counts = {word: int(count) for count, word in _COUNT.findall(tasks[1])}
            self.reading.add_counts(Cache("gradle", hits=counts.get("from cache", 0), misses=counts.get("executed", 0)))
        elif self.listening and " > " in line and (test := _TEST.match(line)):
            name = _EXECUTOR.sub("", test[1]).replace(" > ", "::")
            self.reading.add(Measurement("test", name, test[2].lower(), seconds_in(test[3]) if test[3] else None))
        return self._refusals.read(line)
