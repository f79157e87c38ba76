"""`compilewatch record`, which is also `compilewatch-record`."""

from __future__ import annotations

import argparse
import json
import os
import subprocess
import sys
from contextlib import suppress

DEFAULT_OUTPUT = "compilewatch-record.json"


def run() -> None:
    sys.exit(main(sys.argv[1:], "compilewatch-record"))


def main(arguments: list[str], program: str = "compilewatch record") -> int:
    parser = argparse.ArgumentParser(
        prog=program,
        usage="%(prog)s [--output FILE] -- COMMAND...",
        description="Runs a build, and records the time, memory and includes of each compile and link.",
    )
    parser.add_argument("--output", metavar="FILE", default=DEFAULT_OUTPUT, help="default: %(default)s")
    parser.add_argument("command", metavar="COMMAND", nargs=argparse.REMAINDER, help="such as: make -j8")
    options = parser.parse_args(arguments)
    if not (command := options.command[1:] if options.command[:1] == ["--"] else options.command):
        parser.error(f"name the build's command, as in `{program} -- make -j8`")
    if sys.platform != "linux":
        _say("compilewatch: nothing will be measured: recording needs Linux")
        return subprocess.call(command)
    return _record(command, options.output)


def _record(command: list[str], output: str) -> int:
    from compilewatch_record.recording import Recording
    from compilewatch_record.running import end_by, run_watched
    from compilewatch_record.watching import Watcher

    recording = Recording(os.getcwd())
    watcher = Watcher(recording.add)
    status = run_watched(command, watcher)
    recording.warnings += watcher.warnings
    try:
        _report(recording.finish(), output)
    except Exception as error:  # the exit status is the build's, whatever happens here
        _say(f"compilewatch: the build was not recorded in {output}: {error}")
    if status < 0:
        end_by(-status)
    return status


def _report(record: dict[str, object], output: str) -> None:
    from compilewatch_record.output import block_lines, closing_lines

    if os.environ.get("GITHUB_ACTIONS") == "true" and (block := list(block_lines(record))):
        _say("", "::group::What compilewatch recorded", *block, "::endgroup::")
    os.makedirs(os.path.dirname(output) or ".", exist_ok=True)
    with open(output, "w", encoding="ascii") as file:
        file.write(json.dumps(record) + "\n")
    _say(*closing_lines(record, output, at_a_terminal=os.isatty(2)))


def _say(*lines: str) -> None:
    """Never on standard output, which may be piped into something that expects only the build's."""
    with suppress(OSError):
        for line in lines:
            os.write(2, f"{line}\n".encode(errors="replace"))
