"""Reads a backup into an empty installation: all of it, or nothing."""

from collections.abc import Iterator, Sequence
from typing import Any, BinaryIO

from django.contrib.auth.models import User
from django.contrib.contenttypes.models import ContentType
from django.core.exceptions import ValidationError
from django.core.management.color import no_style
from django.db import DataError, IntegrityError, connection, transaction
from django.db.models import Field, Model

from compilewatch.backups import file, schema
from compilewatch.database import Migration, prepare_database
from ingest.errors import InputError
from ingest.models import Repository, Work
from ingest.work import retry


def restore(source: BinaryIO) -> None:
    """The rows go into the tables of their own day, which are then migrated as any installation's would be."""
    backup = file.Reader(source)
    if unknown := schema.unknown(backup.migrations):
        raise InputError(f"a later version of compilewatch made this backup ({unknown[0]}). Upgrade, then restore it")
    # SQLite can change tables inside a transaction only if its checks were turned off before.
    with connection.constraint_checks_disabled(), transaction.atomic():
        tables = _clear(backup.migrations)
        for table in backup.tables():
            _fill(tables, table, backup)
        _check_references()
        _execute(connection.ops.sequence_reset_sql(no_style(), list(tables.values())))
    ContentType.objects.clear_cache()
    prepare_database()
    Work.objects.update(owner="", lease_until=None)  # their holders are not here
    retry(Work.objects.filter(failed=False))


def _clear(migrations: set[Migration]) -> schema.Tables:
    """Even a new installation has rows, such as permissions. They give way to the backup's, whose ids differ."""
    applied = schema.applied_migrations()
    tables = schema.tables_after(applied)
    if connection.vendor == "postgresql":  # so that it stays empty; on SQLite the transaction sees to that
        _execute([f"LOCK TABLE {Repository._meta.db_table}, {User._meta.db_table} IN EXCLUSIVE MODE"])
    if Repository.objects.exists() or User.objects.exists():
        raise InputError(
            "this installation already has repositories or users. Set COMPILEWATCH_HOME or DATABASE_URL to a new one"
        )
    if applied != migrations:
        schema.rebuild(tables, migrations)
        tables = schema.tables_after(migrations)
        if connection.vendor == "postgresql":  # adding a foreign key makes its check immediate
            _execute(["SET CONSTRAINTS ALL DEFERRED"])
    _execute(connection.ops.sql_flush(no_style(), list(tables)))
    return tables


def _fill(tables: schema.Tables, table: file.Table, backup: file.Reader) -> None:
    try:
        if table.name not in tables or set(table.columns) != schema.fields_of(tables[table.name]).keys():
            raise ValueError("its columns are not those that its migrations make")
        _insert(tables[table.name], table)
    except (DataError, IntegrityError, OverflowError, TypeError, ValidationError, ValueError) as error:
        backup.check_rest()  # damage is the likelier cause
        raise InputError(f"the table {table.name} does not fit this database: {error}") from None


def _insert(model: type[Model], table: file.Table) -> None:
    """Plain SQL, since saving a model would stamp its `auto_now` fields afresh."""
    fields = [schema.fields_of(model)[column] for column in table.columns]
    quote = connection.ops.quote_name
    columns, marks = ", ".join(map(quote, table.columns)), ", ".join(["%s"] * len(fields))

    def rows() -> Iterator[list[object]]:
        for row in table.rows:
            yield [_for_database(field, value) for field, value in zip(fields, row, strict=True)]

    with connection.cursor() as cursor:
        cursor.executemany(f"INSERT INTO {quote(table.name)} ({columns}) VALUES ({marks})", rows())  # type: ignore[arg-type]


def _for_database(field: "Field[Any, Any]", value: object) -> object:
    if value is None and field.null:
        return None
    return field.get_db_prep_value(field.to_python(value), connection)


def _check_references() -> None:
    try:
        connection.check_constraints()
    except IntegrityError as error:
        raise file.damaged(error) from None


def _execute(statements: Sequence[str]) -> None:
    with connection.cursor() as cursor:
        for statement in statements:
            cursor.execute(statement)
