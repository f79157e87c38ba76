from typing import Any

from django.db import migrations, models


def note_held(apps: Any, schema_editor: Any) -> None:
    """Behind a gate, any check that was written may be a failing one."""
    judged = apps.get_model("dashboard", "PullComparison").objects.filter(
        repository=models.OuterRef("repository"), pull=models.OuterRef("pull")
    )
    latest = judged.order_by("-head_run__position").values("head_run__sha")[:1]
    gated = apps.get_model("dashboard", "Publication").objects.filter(repository__preferences__gating=True)
    gated.exclude(check_digest="").filter(models.Exists(judged)).update(held_sha=models.Subquery(latest))


class Migration(migrations.Migration):
    dependencies = [("dashboard", "0006_finding_titles")]

    operations = [
        migrations.AddField(
            "publication",
            "held_sha",
            models.CharField(blank=True, help_text="A commit whose check may fail or be pending.", max_length=64),
        ),
        migrations.RunPython(note_held),
    ]
