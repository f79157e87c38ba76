"""The tables as they were after a given set of migrations. Nothing here names a model, so new ones need no care."""

from typing import Any

from django.db import connection
from django.db.migrations.executor import MigrationExecutor
from django.db.migrations.loader import MigrationLoader
from django.db.migrations.recorder import MigrationRecorder
from django.db.models import Field, Model

from compilewatch.backups.file import Migration

Tables = dict[str, type[Model]]


def applied_migrations() -> set[Migration]:
    return set(MigrationRecorder(connection).applied_migrations())


def unknown(migrations: set[Migration]) -> list[str]:
    loader = MigrationLoader(None)
    replaced = {key for squashed in loader.replacements.values() for key in squashed.replaces}
    return sorted(".".join(key) for key in migrations - loader.disk_migrations.keys() - replaced)


def tables_after(migrations: set[Migration]) -> Tables:
    loader = MigrationLoader(connection)
    state = loader.project_state(sorted(migrations & loader.graph.nodes.keys()))  # type: ignore[arg-type]
    models = state.apps.get_models(include_auto_created=True)
    return {model._meta.db_table: model for model in models if model._meta.managed and not model._meta.proxy}


def fields_of(model: type[Model]) -> dict[str, "Field[Any, Any]"]:
    return {str(field.column): field for field in model._meta.local_concrete_fields if not field.generated}


def rebuild(tables: Tables, migrations: set[Migration]) -> None:
    """Drops `tables`, and makes those that `migrations` describe."""
    with connection.schema_editor() as editor:
        for name in tables:
            editor.execute(editor.sql_delete_table % {"table": editor.quote_name(name)})
    recorder = MigrationRecorder(connection)
    recorder.flush()
    # A squashed migration stands in for its parts unless some are applied, and a backup may lie between two parts.
    executor = MigrationExecutor(connection)
    executor.loader = MigrationLoader(connection, replace_migrations=False)
    parts = {key for key, migration in executor.loader.disk_migrations.items() if not migration.replaces}
    executor.migrate(sorted(migrations & parts))
