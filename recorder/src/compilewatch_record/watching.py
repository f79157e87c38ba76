"""Follows a build's processes, and measures those that compile or link. It stops them at no system call."""

from __future__ import annotations

import os
import signal
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field

from compilewatch_record import ptrace
from compilewatch_record.commands import CACHE, COMPILER, SERVERS, Invocation, invocation_of

_EVERYTHING = ptrace.FORKS | ptrace.THREADS | ptrace.EXECS
_IN_A_COMPILE = ptrace.FORKS | ptrace.EXECS | ptrace.EXITS
_OUT_OF_SIGHT = ("bazel", "bazelisk", "buck2", "docker", "podman")
_STOPPING = (signal.SIGSTOP, signal.SIGTSTP, signal.SIGTTIN, signal.SIGTTOU)


@dataclass
class Work:
    """What one process did, with all that it started."""

    pid: int
    started: float
    ended: float = 0
    cpu_seconds: float = 0
    peak_memory_bytes: int = 0


@dataclass
class Call:
    """One command of the build that compiles or links."""

    invocation: Invocation
    whole: Work
    launcher: str = ""  # the cache or server that stands in front of the compiler
    cache_refused: bool = False
    compiler: Work | None = None  # None if no compiler ran here
    parts: dict[str, Work] = field(default_factory=dict)  # by source, if the command has several steps
    depfile: bytes = b""
    failed: bool = False


class Watcher:
    def __init__(self, on_call: Callable[[Call], None]) -> None:
        self.status: int | None = None  # the build's, from wait4
        self.signalled: dict[int, float] = {}  # when the build last got each signal
        self.warnings: list[str] = []
        self._on_call = on_call
        self._processes: dict[int, tuple[Call | None, Work | None]] = {}
        self._uses_ptrace: dict[tuple[int, int], bool] = {}

    def watch(self, build: int, release: Callable[[], None]) -> None:
        try:
            try:
                ptrace.request(ptrace.SEIZE, build, _EVERYTHING)
            finally:
                release()
        except OSError as error:
            self.warnings.append(
                f"nothing was measured: ptrace is forbidden here, or a debugger is using it ({error.strerror})"
            )
            return
        try:
            while self.status is None:
                self._next_event(build)
        except ChildProcessError:  # the build itself was let go
            self.warnings = self.warnings or ["nothing was measured: sudo, debuggers and sanitizers cannot be followed"]
        except Exception as error:  # the build must go on
            self.warnings.append(f"measuring stopped early: {error!r}")

    def _next_event(self, build: int) -> None:
        pid, status, usage = os.wait4(-1, ptrace.OWN_TRACEES)
        if not os.WIFSTOPPED(status):
            self.status = status if pid == build else None
            self._ended(pid, status, usage.ru_utime + usage.ru_stime)
            return
        event, number, answer = status >> 16, os.WSTOPSIG(status), ptrace.CONTINUE
        if event == ptrace.STOP_EVENT and number in _STOPPING:
            answer = ptrace.LISTEN
        elif not event and pid == build:
            self.signalled[number] = time.monotonic()
        try:
            with suppress(OSError):  # it was killed meanwhile, or may not be looked at
                if pid not in self._processes:
                    self._processes[pid] = self._processes.get(ptrace.parent_of(pid), (None, None))
                if event == ptrace.EXIT_EVENT:
                    self._exiting(pid)
                elif event == ptrace.EXEC_EVENT and not self._started(pid):
                    answer = ptrace.DETACH
                    del self._processes[pid]
        finally:
            ptrace.request(answer, pid, 0 if event else number)

    def _started(self, pid: int) -> bool:
        """Returns whether to follow the process any further."""
        program = os.readlink(f"/proc/{pid}/exe")
        name, (call, _) = os.path.basename(program), self._processes[pid]
        if call and pid != call.whole.pid:
            self._started_within(call, pid, name)
        elif name == CACHE or name in SERVERS or COMPILER.fullmatch(name):
            self._started_call(call, pid, program)
        elif name in _OUT_OF_SIGHT:
            self.warnings.append(f"what {name} compiled, in its server or a container, could not be seen")
            return False
        else:
            return not self._needs_freedom(pid)
        return True

    def _started_call(self, earlier: Call | None, pid: int, program: str) -> None:
        """A cache that refuses a command becomes the compiler, in the same process."""
        name = os.path.basename(program)
        launcher = "" if COMPILER.fullmatch(name) else name
        if name in SERVERS:  # the first call starts the server, whose work is not that call's
            ptrace.request(ptrace.SET_OPTIONS, pid, ptrace.EXECS | ptrace.EXITS)
        folder, environment = os.readlink(f"/proc/{pid}/cwd"), ptrace.as_environment(ptrace.read(pid, "environ"))
        if invocation := invocation_of(ptrace.arguments_of(pid), folder, environment, program):
            call = Call(invocation, earlier.whole if earlier else Work(pid, time.monotonic()), launcher)
            call.cache_refused = earlier is not None and earlier.launcher == CACHE
            call.compiler = None if launcher else call.whole
            self._processes[pid] = call, call.compiler
            if name not in SERVERS:
                ptrace.request(ptrace.SET_OPTIONS, pid, _IN_A_COMPILE)

    def _started_within(self, call: Call, pid: int, name: str) -> None:
        """ccache runs the preprocessor to look for a result, and the compiler only if it finds none."""
        if call.compiler is None and call.launcher == CACHE:
            compiles = {"-o", "-E"}.intersection(ptrace.arguments_of(pid)) == {"-o"}
            if compiles and name in SERVERS:
                call.launcher = name
            elif compiles:
                call.compiler = Work(pid, time.monotonic())
                self._processes[pid] = call, call.compiler
        elif call.invocation.has_several_steps:
            sources = set(call.invocation.sources).intersection(ptrace.arguments_of(pid)) - call.parts.keys()
            if len(sources) == 1:
                part = call.parts[sources.pop()] = Work(pid, time.monotonic())
                self._processes[pid] = call, part

    def _needs_freedom(self, pid: int) -> bool:
        program = f"/proc/{pid}/exe"
        if os.geteuid() and ptrace.gains_privileges(program):
            ptrace.repeat_exec(pid)
            return True
        found = os.stat(program)
        if (key := (found.st_ino, found.st_mtime_ns)) not in self._uses_ptrace:
            self._uses_ptrace[key] = ptrace.uses_ptrace(program)
        return self._uses_ptrace[key]

    def _exiting(self, pid: int) -> None:
        call, work = self._processes[pid]
        if work:
            work.peak_memory_bytes = max(work.peak_memory_bytes, ptrace.peak_memory_bytes(pid))
        if call and pid == call.whole.pid and call.invocation.depfile:  # now, because ninja deletes it
            with open(call.invocation.depfile, "rb") as file:
                call.depfile = file.read()

    def _ended(self, pid: int, status: int, cpu_seconds: float) -> None:
        call, work = self._processes.pop(pid, (None, None))
        if work and pid == work.pid:
            work.ended, work.cpu_seconds = time.monotonic(), cpu_seconds
        if call and pid == call.whole.pid and not os.WIFSIGNALED(status):
            call.whole.ended, call.failed = time.monotonic(), status != 0
            self._on_call(call)
