"""Time limits that hold in any thread. A socket's timeout is none: every byte that trickles in starts it anew."""

import ctypes
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from ingest.work.kinds import PassingError


class OutOfTimeError(PassingError):
    pass


@contextmanager
def time_limit(seconds: float, message: str) -> Iterator[Callable[[], None]]:
    """Interrupts the block as Ctrl-C would, and raises `OutOfTimeError`. Calling what it yields restarts the clock.

    The interruption waits for a blocking call to return, so sockets still need their timeouts.
    """

    class Interruption(BaseException):
        """Of this limit alone, so that it passes through any limit within."""

    thread, started = threading.get_ident(), time.monotonic()
    ended, ending = threading.Event(), threading.Lock()

    def restart() -> None:
        nonlocal started
        started = time.monotonic()

    def watch() -> None:
        while (left := started + seconds - time.monotonic()) > 0:
            if ended.wait(left):
                return
        with ending:
            if not ended.is_set():
                ctypes.pythonapi.PyThreadState_SetAsyncExc(ctypes.c_ulong(thread), ctypes.py_object(Interruption))

    try:
        try:
            threading.Thread(target=watch, name="time limit", daemon=True).start()
            yield restart
        finally:
            with ending:
                ended.set()
    except Interruption:
        raise OutOfTimeError(message) from None
