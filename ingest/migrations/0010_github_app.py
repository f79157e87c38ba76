from typing import Any

from django.db import migrations, models


def follow_github(apps: Any, schema_editor: Any) -> None:
    """Only where no one has chosen who reads, and sync brought all that there is."""
    repositories = apps.get_model("ingest", "Repository").objects
    unchosen = repositories.filter(models.Q(private=False) | models.Q(hidden_by_sync=True), groups=None)
    synced = unchosen.filter(github_id__isnull=False, tokens=None).exclude(runs__from_github=False)
    repositories.filter(pk__in=list(synced.values_list("pk", flat=True))).update(github_readers=True)


class Migration(migrations.Migration):
    dependencies = [
        ("ingest", "0009_installations"),
    ]

    operations = [
        migrations.CreateModel(
            name="GitHubApp",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("slug", models.CharField(max_length=100)),
                ("html_url", models.URLField(max_length=500)),
                (
                    "sealed",
                    models.TextField(
                        editable=False, help_text="Its ids and secrets, encrypted with the server's secret key."
                    ),
                ),
            ],
            options={
                "verbose_name": "GitHub App",
            },
        ),
        migrations.AddField(
            model_name="repository",
            name="github_readers",
            field=models.BooleanField(
                default=False,
                help_text="Whoever may read it on GitHub can sign in and read it here. Whoever may write can triage and pin.",
                verbose_name="follow access on GitHub",
            ),
        ),
        migrations.AlterField(
            model_name="repository",
            name="private",
            field=models.BooleanField(default=True, help_text="Visible only to superusers and to those named below."),
        ),
        migrations.RunPython(follow_github, migrations.RunPython.noop),
    ]
