from typing import Any

from django.core.management.base import BaseCommand

from compilewatch.database import prepare_database


class DatabaseCommand(BaseCommand):
    """Creates or migrates the database first. Raise `InputError` for exit status 2, `ServiceError` for 1."""

    # The checks import every view, which would double the start-up time.
    requires_system_checks: list[str] = []
    suppressed_base_arguments = {"--settings", "--pythonpath", "--traceback", "--verbosity", "--version"}
    migrates = True

    def execute(self, *args: Any, **options: Any) -> Any:
        if self.migrates:
            prepare_database()
        return super().execute(*args, **options)

    def note(self, text: str) -> None:
        """Progress and warnings go to stderr, so that stdout holds only the result."""
        self.stderr.write(text, style_func=str)


def printable(text: str) -> str:
    """A fork chooses its artifacts' file names, and must not get to write escape codes to a terminal."""
    return "".join(character if character.isprintable() else "?" for character in text)
