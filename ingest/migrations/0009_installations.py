from typing import Any

from django.db import migrations, models


def keep_what_was_saved(apps: Any, schema_editor: Any) -> None:
    """Saving a repository in the admin used to leave its privacy to sync, and could leave a wrong default branch."""
    saves = apps.get_model("admin", "LogEntry").objects.filter(content_type__model="repository")
    saved = {int(pk) for pk in saves.values_list("object_id", flat=True)}
    apps.get_model("ingest", "Repository").objects.filter(pk__in=saved).update(hidden_by_sync=False)
    apps.get_model("ingest", "ETag").objects.filter(repository__in=saved, subject="repository").delete()


class Migration(migrations.Migration):
    dependencies = [
        ("admin", "0003_logentry_add_action_flag_choices"),
        ("ingest", "0008_blocks_with_named_columns"),
    ]

    operations = [
        migrations.CreateModel(
            name="Installation",
            fields=[
                ("id", models.BigIntegerField(primary_key=True, serialize=False)),
                ("account", models.CharField(max_length=100)),
                (
                    "allowed",
                    models.BooleanField(default=False, help_text="Track the repositories that it gives to the App."),
                ),
            ],
            options={
                "verbose_name": "App installation",
            },
        ),
        migrations.RunPython(keep_what_was_saved, migrations.RunPython.noop),
    ]
