from typing import Any

from django.db import migrations


def rename_kind(apps: Any, schema_editor: Any) -> None:
    """Both kinds advise a precompiled header. A job has one of the new kind, which takes over its latest dismissal."""
    rows = apps.get_model("dashboard", "Saving").objects.filter(kind="common-header")
    dismissed = dict(rows.exclude(dismissed_at=None).order_by("dismissed_at").values_list("stream_id", "pk"))
    rows.filter(pk__in=dismissed.values()).update(subject="")
    rows.update(kind="precompile")


class Migration(migrations.Migration):
    dependencies = [("dashboard", "0017_savings_sums")]

    operations = [migrations.RunPython(rename_kind)]
