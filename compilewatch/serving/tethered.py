"""Runs a module as `python -m` would, and ends it if `serve` is killed, so that no orphan holds the port or works on.

Standard input is a pipe that `serve` holds open and never writes to.
"""

import gc
import os
import runpy
import signal
import sys
import threading
import time

STOP_SECONDS = 5


def _stop_with_parent() -> None:
    os.read(0, 1)
    for number in (signal.SIGQUIT, signal.SIGKILL):
        os.kill(os.getpid(), number)
        time.sleep(STOP_SECONDS)


if __name__ == "__main__":
    # Ctrl-C reaches the whole group. Stopping is left to `serve`, since two signals would interrupt each other.
    signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
    signal.signal(signal.SIGQUIT, lambda *_: os._exit(0))  # by default it dumps core
    threading.Thread(target=_stop_with_parent, name="tether", daemon=True).start()
    gc.set_threshold(5000)  # at Python's 700, the collector walks the imports over and over
    del sys.argv[0]
    runpy.run_module(sys.argv[0], run_name="__main__", alter_sys=True)
