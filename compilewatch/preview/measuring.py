"""Compiles one unit on one side, with no cache. What the merge base measured is kept for the next call."""

import hashlib
import json
import os
import sys
import tempfile
import time
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from compilewatch import config
from compilewatch.preview.mirror import Mirror
from compilewatch.preview.processes import Processes, SideError
from compilewatch_record.commands import Invocation
from compilewatch_record.includes import paths_in
from compilewatch_record.recording import Recording
from compilewatch_record.toolchains import real_compiler, toolchain_of
from compilewatch_record.watching import Call, Work
from ingest.errors import InputError
from ingest.schema.results import Results
from ingest.schema.validation import as_results

KEPT_SECONDS = 14 * 86_400
# A child's peak memory counts its parent's, so a small interpreter goes between. This needs no ptrace, nor Linux.
_MEASURE = (
    "import os, sys; _, status, used = os.wait4(os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ), 0);"
    "print(used.ru_utime + used.ru_stime, used.ru_maxrss * (1 if sys.platform == 'darwin' else 1024));"
    "sys.exit(status != 0)"
)


@dataclass
class Trial:
    """One unit on one side."""

    side: Mirror
    invocation: Invocation
    depfile: str = ""
    cpu_seconds: float | None = None
    peak_memory_bytes: int = 0

    @property
    def files(self) -> list[str]:
        return list(map(self.invocation.path, paths_in(os.fsencode(self.depfile))))

    @property
    def included_bytes(self) -> int:
        return sum(Path(file).stat().st_size for file in self.files)


class Bench:
    def __init__(self, processes: Processes, base: str) -> None:
        self._processes, self._base = processes, base
        self._kept = config.home() / "previews"
        self._kept.mkdir(exist_ok=True)
        for file in self._kept.iterdir():
            with suppress(OSError):
                if file.stat().st_mtime < time.time() - KEPT_SECONDS:
                    file.unlink()

    def read_includes(self, trial: Trial) -> None:
        if not trial.depfile and not self._recall(trial):
            trial.depfile = self._run(trial, [], ["-M"])
            self._keep(trial)

    def compile(self, trial: Trial) -> None:
        self._recall(trial)
        if trial.cpu_seconds is None:
            with tempfile.TemporaryDirectory(dir=trial.side.prefix) as folder:
                outputs = ["-c", "-o", f"{folder}/unit.o", "-MD", "-MF", f"{folder}/unit.d"]
                *_, seconds, peak = self._run(trial, [sys.executable, "-ISc", _MEASURE], outputs).split()
                trial.depfile = os.fsdecode(Path(folder, "unit.d").read_bytes())
            trial.cpu_seconds, trial.peak_memory_bytes = float(seconds), int(peak)
            self._keep(trial)

    def _run(self, trial: Trial, before: list[str], after: list[str]) -> str:
        invocation, side = trial.invocation, trial.side
        try:
            command = [*before, real_compiler(invocation), *invocation.without_outputs(), *after, *invocation.sources]
        except FileNotFoundError as error:
            raise InputError(f"the build's compiler cannot be run: {error}") from None
        done = self._processes.run(command, invocation.folder)
        if done.returncode:
            source, said = invocation.path(invocation.sources[0]), side.real(os.fsdecode(done.stderr))
            is_missing = "No such file" in said or "file not found" in said
            hint = " (if the missing file is generated, build once first)" * is_missing
            raise SideError(f"{source.removeprefix(f'{side.checkout}/')} does not compile in {side.title}{hint}", said)
        return os.fsdecode(done.stdout)

    def _file_of(self, trial: Trial) -> Path:
        invocation = trial.invocation
        key = self._base, toolchain_of(invocation), invocation.folder, invocation.without_outputs(), invocation.sources
        return self._kept / hashlib.sha256(ascii(trial.side.real(repr(key))).encode()).hexdigest()

    def _keep(self, trial: Trial) -> None:
        if trial.side.is_base:
            with suppress(OSError):
                depfile = trial.depfile.replace(trial.side.prefix, "\0")
                kept = depfile, trial.cpu_seconds, trial.peak_memory_bytes, trial.included_bytes
                self._file_of(trial).write_text(json.dumps(kept))

    def _recall(self, trial: Trial) -> bool:
        """Not if a generated or a system's header has changed since."""
        with suppress(OSError, ValueError):
            if trial.side.is_base:
                depfile, seconds, peak, size = json.loads(self._file_of(trial).read_text())
                kept = Trial(trial.side, trial.invocation, depfile.replace("\0", trial.side.prefix))
                if kept.included_bytes == size:
                    trial.depfile, trial.cpu_seconds, trial.peak_memory_bytes = kept.depfile, seconds, peak
                    return True
        return False


def results_of(side: Mirror, trials: Iterable[Trial]) -> Results:
    """Times are CPU times: with every core busy, the clock would say more of the other units than of this one."""
    recording = Recording(side.checkout)
    for trial in trials:
        work = Work(0, 0, 0, trial.cpu_seconds or 0, trial.peak_memory_bytes)
        compiler = None if trial.cpu_seconds is None else work
        recording.add(Call(trial.invocation, work, compiler=compiler, depfile=os.fsencode(trial.depfile)))
    record = recording.finish(side.checkout)
    for unit in record["measurements"]:
        unit |= {"start": None, "seconds": unit.get("cpu_seconds")}
    return as_results(record | {"formats": ["record"]})
