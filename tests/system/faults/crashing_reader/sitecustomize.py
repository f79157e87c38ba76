"""With this folder on PYTHONPATH, reading a file named poison… ends the process, as a crash in a C parser would."""

import os
import signal

from ingest.formats import JobReader

_read = JobReader.read


def read(self, file, name, *arguments, **options):
    if "poison" in name:
        os.kill(os.getpid(), signal.SIGKILL)
    return _read(self, file, name, *arguments, **options)


JobReader.read = read
