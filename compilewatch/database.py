"""Creates or migrates the database, safely when several processes start together."""

import fcntl
import pkgutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from django.apps import apps
from django.apps.registry import Apps
from django.conf import settings
from django.core.management import call_command
from django.core.management.sql import emit_post_migrate_signal
from django.db import connection, transaction
from django.db.migrations.recorder import MigrationRecorder

Migration = tuple[str, str]  # its app and its name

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
        if MigrationRecorder(connection).applied_migrations():
            call_command("migrate", interactive=False, verbosity=0, skip_checks=True)
        else:
            _create_tables()


def _create_tables() -> None:
    # SQLite can change tables inside a transaction only if its checks were turned off before.
    with connection.constraint_checks_disabled(), transaction.atomic():
        create_tables_after(_shipped_migrations())
        emit_post_migrate_signal(verbosity=0, interactive=False, db=connection.alias)  # adds the permissions


def create_tables_after(migrations: set[Migration]) -> None:
    """As those leave them, since running every step takes seconds. So no migration may add first rows."""
    with connection.schema_editor() as editor:
        for model in models_after(migrations).get_models():
            if model._meta.can_migrate(connection):
                editor.create_model(model)
    mark_as_migrated(migrations)


def models_after(migrations: set[Migration]) -> Apps:
    from django.db.migrations.loader import MigrationLoader

    loader = MigrationLoader(None)
    return loader.project_state(sorted(migrations & loader.graph.nodes.keys())).apps


def mark_as_migrated(migrations: set[Migration] | None = None) -> None:
    """By default, all."""
    recorder = MigrationRecorder(connection)
    recorder.ensure_schema()
    rows = (recorder.Migration(app=app, name=name) for app, name in sorted(migrations or _shipped_migrations()))
    recorder.migration_qs.bulk_create(rows)


def is_migrated() -> bool:
    return _shipped_migrations() <= MigrationRecorder(connection).applied_migrations().keys()


def _shipped_migrations() -> set[Migration]:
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
