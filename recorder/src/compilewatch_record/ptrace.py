"""Linux's ptrace, and what /proc tells of a process that it has stopped."""

from __future__ import annotations

import ctypes
import errno
import os
import re
import stat
import struct
from functools import cache

POKE, CONTINUE, DETACH, SET_OPTIONS, SEIZE, LISTEN = 4, 7, 17, 0x4200, 0x4206, 0x4208
EXEC_EVENT, EXIT_EVENT, STOP_EVENT = 4, 6, 128
FORKS, THREADS, EXECS, EXITS = 0b110, 0b1000, 1 << EXEC_EVENT, 1 << EXIT_EVENT
OWN_TRACEES = 0x40000000 | 0x20000000  # for wait4: __WALL and __WNOTHREAD

_AT_EXECFN = 31
_PR_SET_PDEATHSIG = 1
_USES_PTRACE = re.compile(rb"\0(?:ptrace|__(?:hw)?[al]san_init|lib(?:hw)?[al]san\.so[.\d]*)\0")
# execve(path, argv, envp), with the three addresses in place of each %b.
_EXECVE = {
    "x86_64": b"\x48\xbf%b\x48\xbe%b\x48\xba%b\xb8\x3b\0\0\0\x0f\x05\x90\x90\x90",
    "aarch64": bytes.fromhex("c0000058 e1000058 02010058 a81b80d2 010000d4 1f2003d5") + b"%b%b%b",
}


@cache
def _libc() -> ctypes.CDLL:
    libc = ctypes.CDLL(None, use_errno=True)
    libc.ptrace.argtypes = [ctypes.c_long, ctypes.c_long, ctypes.c_void_p, ctypes.c_void_p]
    return libc


def request(what: int, pid: int, data: int = 0, address: int = 0) -> None:
    """A process may be killed at any moment, which is no fault."""
    if _libc().ptrace(what, pid, address, data) == -1 and (code := ctypes.get_errno()) != errno.ESRCH:
        raise OSError(code, os.strerror(code))


def die_with_parent(signal_number: int) -> None:
    _libc().prctl(_PR_SET_PDEATHSIG, ctypes.c_ulong(signal_number))


def read(pid: int | str, name: str) -> bytes:
    with open(f"/proc/{pid}/{name}", "rb", buffering=0) as file:
        return file.read()


def arguments_of(pid: int) -> list[str]:
    return os.fsdecode(read(pid, "cmdline")).split("\0")[:-1]


def as_environment(raw: bytes) -> dict[str, str]:
    return {name: value for name, _, value in (pair.partition("=") for pair in os.fsdecode(raw).split("\0")) if name}


def parent_of(pid: int) -> int:
    return int(read(pid, "stat").rpartition(b")")[2].split(None, 2)[1])


def peak_memory_bytes(pid: int) -> int:
    """Since its exec. The figure that wait4 gives is never less than the size of the build tool that started it."""
    found = re.search(rb"VmHWM:\s*(\d+)", read(pid, "status"))
    return int(found[1]) * 1024 if found else 0


def gains_privileges(program: str) -> bool:
    found = os.stat(program)
    if found.st_mode & stat.S_ISUID and found.st_uid != os.geteuid():
        return True
    if found.st_mode & stat.S_ISGID and found.st_gid != os.getegid():
        return True
    return "security.capability" in os.listxattr(program)


def uses_ptrace(program: str) -> bool:
    """A debugger does, and so does LeakSanitizer. A process can have only one tracer."""
    with open(program, "rb") as file:
        header = file.read(64)
        if not header.startswith(b"\x7fELF\x02\x01"):
            return False
        start, count = struct.unpack_from("<Q12xH", header, 40)
        file.seek(start)
        for kind, flags, offset, size in struct.iter_unpack("<4xIQ8xQQ24x", file.read(64 * count)):
            if kind == 3 and flags & 2:  # the names that the dynamic linker reads
                file.seek(offset)
                return bool(_USES_PTRACE.search(file.read(size)))
    return False


def repeat_exec(pid: int) -> None:
    """Makes a process that is stopped at its exec do that exec again, as its first act once it is let go.

    Linux has by then denied a traced `sudo` its privileges, and only another exec can grant them.
    """
    if code := _EXECVE.get(os.uname().machine):
        stack, start = (int(word, 16) for word in read(pid, "syscall").split()[-2:])
        path = dict(struct.iter_unpack("QQ", read(pid, "auxv")))[_AT_EXECFN]
        addresses = path, stack + 8, stack + 8 * (len(arguments_of(pid)) + 2)
        code %= tuple(struct.pack("Q", address) for address in addresses)
        for at, (word,) in enumerate(struct.iter_unpack("Q", code)):
            request(POKE, pid, word, start + 8 * at)
