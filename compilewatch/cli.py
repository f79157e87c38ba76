"""The `compilewatch` command and `manage.py`."""

import atexit
import gc
import importlib
import io
import os
import sys

from compilewatch.config import SettingError
from ingest.errors import InputError, ServiceError

# These need no database, so they run before Django loads. Each module has `main(arguments) -> exit status`.
STANDALONE = {
    "preview": "compilewatch.standalone.preview",
    "includes": "compilewatch.standalone.includes",
    "record": "compilewatch_record.cli",
    "parse": "compilewatch.standalone.parse",
    "diff": "compilewatch.standalone.diff",
    "upload": "compilewatch.standalone.upload",
}
# Django's own commands that expect the tables to exist.
_NEED_TABLES = {"changepassword", "clearsessions", "createsuperuser", "dumpdata", "loaddata", "runserver", "shell"}

USAGE = """\
usage: compilewatch COMMAND [--help]

  serve     run the web server, a worker and the scheduler
  sync      track a GitHub repository and store its finished runs
  doctor    try what sync needs of GitHub, and price a backfill
  action    run a step of the GitHub Action
  record    run a build, and record the work of each compile
  preview   print the report for the working tree's changes
  includes  print what each #include costs a recorded build
  parse     print what files, folders or archives hold
  ingest    store files as one job
  upload    send files to a server as one job, from any CI
  load      store a history from JSON Lines
  export    print a repository's history as JSON Lines
  findings  list a repository's findings
  savings   list what would make CI faster
  durations print a job's .test_durations for pytest-split
  reanalyse judge a repository's whole history again
  report    print a pull request's report
  diff      compare two local files or folders
  pin       pin a commit as the baseline
  unpin     lift the pinned baseline
  token     make an API token for a repository
  visibility make a repository public or private
  prune     thin old detail now
  backup    write everything stored to one file
  restore   read a backup into an empty installation

Django's own commands work too: `compilewatch help` lists all."""


def main() -> None:
    # Reports become objects by the hundred thousand, without cycles. At Python's 700 the collector walks them often.
    gc.set_threshold(20_000)
    atexit.register(gc.freeze)  # or Python spends a quarter of a short command on collecting what it is about to drop
    if isinstance(getattr(sys.stdout, "buffer", None), io.RawIOBase):
        # Under PYTHONUNBUFFERED, Python drops the rest of a write that a full disk cut short, and raises nothing.
        sys.stdout = os.fdopen(sys.stdout.fileno(), "w", buffering=1, closefd=False)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    try:
        status = _run(sys.argv[1:])
        sys.stdout.flush()
    except (InputError, SettingError, ServiceError) as error:
        print(f"compilewatch: {error}", file=sys.stderr)
        status = 1 if isinstance(error, ServiceError) else 2
    except BrokenPipeError:  # `compilewatch export … | head`
        _discard_output()
        status = 0
    except OSError as error:
        _discard_output()
        print(f"compilewatch: stopped before the end, so any output is incomplete: {error}", file=sys.stderr)
        status = 1
    except KeyboardInterrupt:
        status = 130
    sys.exit(status)


def _discard_output() -> None:
    """Python would try once more to write it on the way out."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def _run(arguments: list[str]) -> int:
    if not arguments or arguments[0] in ("-h", "--help"):
        print(USAGE, file=sys.stdout if arguments else sys.stderr)
        return 0 if arguments else 2
    if arguments[0] == "--version":
        from importlib.metadata import version

        print(version("compilewatch"))
        return 0
    if arguments[0] in STANDALONE:
        status: int = importlib.import_module(STANDALONE[arguments[0]]).main(arguments[1:])
        return status
    _run_django(arguments)
    return 0


def _run_django(arguments: list[str]) -> None:
    # Not setdefault: a CI job that runs `ingest` may have this set for the project that it tests.
    os.environ["DJANGO_SETTINGS_MODULE"] = "compilewatch.settings"
    gc.disable()  # what is imported stays, so there is nothing to collect
    import django
    from django.core.management import execute_from_command_line, get_commands
    from django.db import OperationalError

    from compilewatch.database import prepare_database

    django.setup()
    gc.freeze()
    gc.enable()
    if arguments[0] not in {*get_commands(), "help", "version"}:
        raise InputError(f"there is no command {arguments[0]!r}. `compilewatch --help` lists them.")
    try:
        if arguments[0] in _NEED_TABLES:
            prepare_database()
        execute_from_command_line(["compilewatch", *arguments])
    except OperationalError as error:
        raise ServiceError(f"the database failed: {error}") from None
