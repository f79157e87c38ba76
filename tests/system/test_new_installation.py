"""A new installation makes its tables in one step, and must end up like one that ran every migration."""

import json

# Left out: the order of columns, and the names that Django makes up, which it looks up before it uses one.
DESCRIBE = """
import json
from django.apps import apps
from django.db import connection

models = apps.get_models()
chosen = {rule.name for model in models for rule in (*model._meta.indexes, *model._meta.constraints)}
found = {}
with connection.cursor() as cursor:
    for table in connection.introspection.table_names():
        columns = connection.introspection.get_table_description(cursor, table)
        rules = connection.introspection.get_constraints(cursor, table)
        cursor.execute(f"SELECT count(*) FROM {table}")
        found[table] = {
            "rows": cursor.fetchone()[0],
            "columns": sorted(map(repr, columns)),
            "rules": sorted(repr((name in chosen and name, rule)) for name, rule in rules.items()),
        }
    if connection.vendor == "sqlite":
        cursor.execute("SELECT name, sql FROM sqlite_master WHERE type != 'table'")
    else:
        cursor.execute("SELECT indexname, indexdef FROM pg_indexes")
    found["named indexes"] = {name: sql for name, sql in cursor.fetchall() if name in chosen}
    cursor.execute("SELECT app, name FROM django_migrations ORDER BY app, name")
    found["migrations"] = cursor.fetchall()
print(json.dumps(found))
"""


def describe(product):
    return json.loads(product.run("shell", "--no-imports", "--command", DESCRIBE).stdout)


def test_a_new_installation_equals_a_migrated_one(product, other_product):
    other_product.run("migrate", "--skip-checks")

    new = describe(product)

    assert new == describe(other_product)
    assert new["auth_permission"]["rows"] > 0
    assert new["named indexes"]
