"""Runs the build as if nothing stood in front of it: the same environment, files, signals and exit status."""

from __future__ import annotations

import os
import signal
import sys
import threading
import time
from contextlib import suppress
from typing import NoReturn

from compilewatch_record import ptrace
from compilewatch_record.watching import Watcher

_PASSED_ON = {signal.SIGHUP, signal.SIGINT, signal.SIGQUIT, signal.SIGTERM, signal.SIGUSR1, signal.SIGUSR2}
_FROM_THE_TERMINAL = 0x80  # SI_KERNEL
_SAME_SIGNAL_SECONDS = 0.05


def run_watched(command: list[str], watcher: Watcher) -> int:
    """Returns the exit status, or minus the signal that ended the build."""
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, _PASSED_ON)
    gate, opener = os.pipe()
    if not (pid := os.fork()):
        os.close(opener)
        ptrace.die_with_parent(signal.SIGKILL)
        os.read(gate, 1)
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)
        _become(command)
    os.close(gate)
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    ended = threading.Event()
    threading.Thread(target=_pass_signals_on, args=(pid, watcher, ended), daemon=True).start()
    # When this thread ends, for whatever reason, Linux lets go of all that it traced. So a daemon lives on.
    tracer = threading.Thread(target=watcher.watch, args=(pid, lambda: os.close(opener)))
    tracer.start()
    tracer.join()
    status = os.waitpid(pid, 0)[1] if watcher.status is None else watcher.status
    ended.set()
    return os.waitstatus_to_exitcode(status)


def _become(command: list[str]) -> NoReturn:
    """Undoes what Python did at its start: it ignores two signals, and may have set LC_CTYPE."""
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    environment = dict(os.environ)
    with suppress(OSError):
        environment = ptrace.as_environment(ptrace.read("self", "environ"))
    try:
        os.execvpe(command[0], command, environment)
    except OSError as error:
        print(f"compilewatch: cannot run {command[0]}: {error.strerror}", file=sys.stderr, flush=True)
        os._exit(127 if isinstance(error, FileNotFoundError) else 126)


def _pass_signals_on(pid: int, watcher: Watcher, ended: threading.Event) -> None:
    """A signal that was sent to the whole process group has reached the build already."""
    while True:
        received = signal.sigwaitinfo(_PASSED_ON)
        if ended.is_set() and signal.getsignal(received.si_signo) != signal.SIG_IGN:
            end_by(received.si_signo)
        if received.si_code != _FROM_THE_TERMINAL or received.si_signo == signal.SIGHUP:
            since = time.monotonic() - _SAME_SIGNAL_SECONDS
            if not ended.wait(_SAME_SIGNAL_SECONDS) and watcher.signalled.pop(received.si_signo, 0) < since:
                with suppress(OSError):
                    os.kill(pid, received.si_signo)
                    ended.wait(_SAME_SIGNAL_SECONDS)
                    watcher.signalled.pop(received.si_signo, 0)


def end_by(signal_number: int) -> None:
    with suppress(OSError, ValueError):  # SIGKILL has no handler, and only the main thread may set one
        signal.signal(signal_number, signal.SIG_DFL)
    signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal_number])
    signal.raise_signal(signal_number)
