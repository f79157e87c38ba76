"""cargo's console output: how long each build took, and which crates it compiled."""

import re

from ingest.formats.logs.lines import STEP_START, LineReader, Scene
from ingest.formats.numbers import DURATION, seconds_in
from ingest.formats.reading import Reading
from ingest.schema.results import Measurement

_CRATE = re.compile(r" *(?:Compiling|Checking|Documenting) ([\w-]{1,100}) v\d")
_FINISHED = re.compile(rf" *Finished `?([\w-]{{1,100}})`? (?:profile )?\[[^\]]*\] target\(s\) in ({DURATION})")
_CRATES_NAMED = 1_000


class CargoLog(LineReader):
    format_name = "cargo-log"
    markers = (b"Compiling", b"  Checking", b" Documenting", b" target(s) in ", STEP_START.encode())

    def __init__(self, reading: Reading, scene: Scene) -> None:
        super().__init__(reading, scene)
        self._crates: list[str] = []

    def read(self, line: str) -> None:
        if crate := _CRATE.match(line):
            self._crates.append(crate[1])
        elif (finished := _FINISHED.match(line)) and not (self.scene.in_ctest or self.scene.running_test):
            seconds = seconds_in(finished[2])
            build = Measurement("unit", f"cargo ({finished[1]})", "passed", seconds)
            build.set_figure("crates_compiled", len(self._crates))
            if self._crates:
                build.details = {"crates": sorted(set(self._crates))[:_CRATES_NAMED]}
            self.reading.add_total(build)
            self._crates = []
        elif line.startswith(STEP_START):  # a build that fails never says how long it took
            self._crates = []

    def waiting(self) -> int:
        return len(self._crates)
