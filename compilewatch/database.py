"""Creates or migrates the database, safely when several processes start together."""

import fcntl
import pkgutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from django.apps import apps
from django.conf import settings
from django.core.management import call_command
from django.db import connection
from django.db.migrations.recorder import MigrationRecorder

_ADVISORY_LOCK = 0x636D7077  # any number that other users of the database are unlikely to pick


def prepare_database() -> None:
    if is_migrated():
        return
    with _migration_lock():
        if is_migrated():
            return
        if connection.vendor == "sqlite":
            with connection.cursor() as cursor:
                cursor.execute("PRAGMA journal_mode = WAL")
        call_command("migrate", interactive=False, verbosity=0, skip_checks=True)


def is_migrated() -> bool:
    return _shipped_migrations() <= MigrationRecorder(connection).applied_migrations().keys()


def _shipped_migrations() -> set[tuple[str, str]]:
    """Goes by file names, since importing every migration would slow each command."""
    return {
        (app.label, module.name)
        for app in apps.get_app_configs()
        for module in pkgutil.iter_modules([str(Path(app.path) / "migrations")])
    }


@contextmanager
def _migration_lock() -> Iterator[None]:
    if connection.vendor == "postgresql":
        with connection.cursor() as cursor:
            cursor.execute("SELECT pg_advisory_lock(%s)", [_ADVISORY_LOCK])
            try:
                yield
            finally:
                cursor.execute("SELECT pg_advisory_unlock(%s)", [_ADVISORY_LOCK])
    else:
        with (settings.HOME / "migrate.lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            yield
