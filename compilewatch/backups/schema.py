"""The tables as they were after a given set of migrations. Nothing here names a model, so new ones need no care.

Old backups open only for as long as released migrations are neither rewritten nor squashed.
"""

from typing import Any

from django.db import connection
from django.db.migrations.loader import MigrationLoader
from django.db.migrations.recorder import MigrationRecorder
from django.db.models import Field, Model

from compilewatch.database import Migration, create_tables_after, models_after

Tables = dict[str, type[Model]]


def applied_migrations() -> set[Migration]:
    return set(MigrationRecorder(connection).applied_migrations())


def unknown(migrations: set[Migration]) -> list[str]:
    return sorted(".".join(key) for key in migrations - MigrationLoader(None).disk_migrations.keys())


def tables_after(migrations: set[Migration]) -> Tables:
    models = models_after(migrations).get_models(include_auto_created=True)
    return {model._meta.db_table: model for model in models if model._meta.managed and not model._meta.proxy}


def fields_of(model: type[Model]) -> dict[str, "Field[Any, Any]"]:
    return {str(field.column): field for field in model._meta.local_concrete_fields if not field.generated}


def rebuild(tables: Tables, migrations: set[Migration]) -> None:
    """Drops `tables`, and makes those that `migrations` describe."""
    with connection.schema_editor() as editor:
        for name in tables:
            editor.execute(editor.sql_delete_table % {"table": editor.quote_name(name)})
    MigrationRecorder(connection).flush()
    create_tables_after(migrations)
