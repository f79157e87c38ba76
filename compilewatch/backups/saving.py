"""Writes a backup of one instant, while the service goes on."""

import fcntl
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from django.db import connection, transaction
from django.db.models import BinaryField, Model

from compilewatch.backups import file, schema
from ingest.errors import InputError, ServiceError

# Who is logged in, and which processes are running, belong to the installation that is left behind.
_LEFT_OUT = {"django_session", "ingest_worker"}
_DRAFT = ".compilewatch.part"


def save_to_stream(target: BinaryIO) -> None:
    try:
        _save(target)
        target.flush()
    except OSError as error:  # even a closed pipe: half a backup is no backup
        raise ServiceError(f"cannot write the backup: {error.strerror}.") from None


def _save(target: BinaryIO) -> None:
    with _snapshot():
        migrations = schema.applied_migrations()
        if unknown := schema.unknown(migrations):
            raise InputError(f"a later version of compilewatch has migrated this database ({unknown[0]}).")
        tables = schema.tables_after(migrations)
        file.write(target, migrations, (_table(tables[name]) for name in sorted(tables.keys() - _LEFT_OUT)))


def save_to_path(path: Path) -> None:
    """An earlier backup at `path` is replaced only by a whole one."""
    try:
        _check_replaceable(path)
        path = path.resolve()
        _remove_abandoned_drafts(path.parent)
        descriptor, draft = tempfile.mkstemp(_DRAFT, f"{path.name}.", path.parent)  # readable by its owner alone
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}.") from None
    try:
        with os.fdopen(descriptor, "wb") as target:
            with suppress(OSError):  # where there are no locks, no draft is taken for abandoned
                fcntl.flock(target, fcntl.LOCK_EX)
            _save(target)
            target.flush()
            os.fsync(descriptor)
            Path(draft).replace(path)
    except OSError as error:
        raise ServiceError(f"cannot write {path}: {error.strerror}.") from None
    finally:
        Path(draft).unlink(missing_ok=True)


def _remove_abandoned_drafts(folder: Path) -> None:
    """Those of backups that were killed outright. One that is still being written is locked."""
    for draft in folder.glob(f"*{_DRAFT}"):
        with suppress(OSError), draft.open("r+b") as held:
            fcntl.flock(held, fcntl.LOCK_EX | fcntl.LOCK_NB)
            draft.unlink()


def _check_replaceable(path: Path) -> None:
    if path.exists() and not path.is_file():
        raise InputError(f"{path} is not a file. Name one, or - for standard output.")
    if path.exists() and path.stat().st_size:
        with path.open("rb") as earlier:
            try:
                file.Reader(earlier)
            except InputError:
                raise InputError(f"{path} exists, and is not a backup. Remove it, or choose another name.") from None


@contextmanager
def _snapshot() -> Iterator[None]:
    if connection.vendor == "postgresql":
        with transaction.atomic(), connection.cursor() as cursor:
            cursor.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY")
            yield
        return
    with connection.cursor() as cursor:
        cursor.execute("BEGIN DEFERRED")  # `atomic` would take the write lock
        try:
            yield
        finally:
            cursor.execute("ROLLBACK")


def _table(model: type[Model]) -> file.Table:
    fields = schema.fields_of(model)
    rows = model._base_manager.order_by("pk").values_list(*(field.attname for field in fields.values()))
    bulky = any(isinstance(field, BinaryField) for field in fields.values())
    return file.Table(model._meta.db_table, list(fields), rows.iterator(16 if bulky else 500))
