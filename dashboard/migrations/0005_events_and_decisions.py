from typing import Any

from django.db import migrations, models
from django.db.models.functions import Cast


def keep_records(apps: Any, schema_editor: Any) -> None:
    """Until analysis ties them, each finding is an event of its own."""
    findings = apps.get_model("dashboard", "Finding").objects
    findings.update(event=Cast("pk", models.CharField()))
    for finding in findings.exclude(triaged_at=None).select_related("triaged_by"):
        counts = finding.type == "graph-breaks" and None not in (finding.before, finding.after)
        decision = {
            "triage": finding.triage,
            "note": finding.triage_note,
            "by": finding.triaged_by.username if finding.triaged_by else "",
            "at": finding.triaged_at.isoformat(),
            "cost": finding.after - finding.before if counts else finding.seconds_lost,
        }
        findings.filter(pk=finding.pk).update(decisions=[decision])
    for pin in apps.get_model("dashboard", "Pin").objects.all():
        pin.set_by_name, pin.lifted_by_name = (user.username if user else "" for user in (pin.set_by, pin.lifted_by))
        pin.save(update_fields=["set_by_name", "lifted_by_name"])
    schema_editor.connection.check_constraints()  # PostgreSQL alters no table that has checks pending


class Migration(migrations.Migration):
    dependencies = [("dashboard", "0004_page_links")]

    operations = [
        migrations.AddField(
            "finding",
            "event",
            models.CharField(blank=True, help_text="The same for one event's findings in all jobs.", max_length=20),
        ),
        migrations.AddField(
            "finding",
            "tied",
            models.BooleanField(default=False, editable=False, help_text="It has not changed since `event` was set."),
        ),
        migrations.AddField(
            "finding",
            "decisions",
            models.JSONField(blank=True, default=list, help_text="Each `Decision`, oldest first."),
        ),
        migrations.AddField(
            "pin",
            "set_by_name",
            models.CharField(blank=True, help_text="A username. Empty for the command line.", max_length=150),
        ),
        migrations.AddField("pin", "lifted_by_name", models.CharField(blank=True, max_length=150)),
        migrations.RunPython(keep_records),
        migrations.RemoveField("finding", "triage_note"),
        migrations.RemoveField("finding", "triaged_at"),
        migrations.RemoveField("finding", "triaged_by"),
        migrations.RemoveField("pin", "set_by"),
        migrations.RemoveField("pin", "lifted_by"),
        migrations.RenameField("pin", "set_by_name", "set_by"),
        migrations.RenameField("pin", "lifted_by_name", "lifted_by"),
        migrations.AddIndex("finding", models.Index(fields=["repository", "event"], name="finding_by_event")),
        migrations.AddIndex(
            "finding", models.Index(condition=models.Q(("tied", False)), fields=["repository"], name="finding_to_tie")
        ),
    ]
