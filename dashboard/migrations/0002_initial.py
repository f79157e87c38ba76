import django.db.models.deletion
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("dashboard", "0001_initial"),
        ("ingest", "0001_initial"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.AddField(
            model_name="finding",
            name="end_run",
            field=models.ForeignKey(
                blank=True,
                help_text="The first run without it.",
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="+",
                to="ingest.run",
            ),
        ),
        migrations.AddField(
            model_name="finding",
            name="first_run",
            field=models.ForeignKey(
                help_text="The first run that shows it.",
                on_delete=django.db.models.deletion.CASCADE,
                related_name="+",
                to="ingest.run",
            ),
        ),
        migrations.AddField(
            model_name="finding",
            name="previous_run",
            field=models.ForeignKey(
                blank=True,
                help_text="The last run before it.",
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="+",
                to="ingest.run",
            ),
        ),
        migrations.AddField(
            model_name="finding",
            name="repository",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="findings", to="ingest.repository"
            ),
        ),
        migrations.AddField(
            model_name="finding",
            name="stream",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="findings", to="ingest.stream"
            ),
        ),
        migrations.AddField(
            model_name="finding",
            name="triaged_by",
            field=models.ForeignKey(
                blank=True,
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="+",
                to=settings.AUTH_USER_MODEL,
            ),
        ),
        migrations.AddField(
            model_name="missingpermission",
            name="repository",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="missing_permissions",
                to="ingest.repository",
            ),
        ),
        migrations.AddField(
            model_name="pin",
            name="lifted_by",
            field=models.ForeignKey(
                blank=True,
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="+",
                to=settings.AUTH_USER_MODEL,
            ),
        ),
        migrations.AddField(
            model_name="pin",
            name="repository",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="pins", to="ingest.repository"
            ),
        ),
        migrations.AddField(
            model_name="pin",
            name="run",
            field=models.ForeignKey(on_delete=django.db.models.deletion.RESTRICT, related_name="pins", to="ingest.run"),
        ),
        migrations.AddField(
            model_name="pin",
            name="set_by",
            field=models.ForeignKey(
                blank=True,
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="+",
                to=settings.AUTH_USER_MODEL,
            ),
        ),
        migrations.AddField(
            model_name="pin",
            name="stream",
            field=models.ForeignKey(
                blank=True,
                help_text="Empty for all.",
                null=True,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="pins",
                to="ingest.stream",
                verbose_name="job",
            ),
        ),
        migrations.AddField(
            model_name="preferences",
            name="repository",
            field=models.OneToOneField(
                on_delete=django.db.models.deletion.CASCADE, related_name="preferences", to="ingest.repository"
            ),
        ),
        migrations.AddField(
            model_name="publication",
            name="repository",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="publications",
                to="ingest.repository",
            ),
        ),
        migrations.AddField(
            model_name="pullcomparison",
            name="base_run",
            field=models.ForeignKey(
                blank=True,
                help_text="The last run of its base's history.",
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="+",
                to="ingest.run",
            ),
        ),
        migrations.AddField(
            model_name="pullcomparison",
            name="base_stream",
            field=models.ForeignKey(
                blank=True,
                help_text="Another job, standing in for it.",
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="+",
                to="ingest.stream",
            ),
        ),
        migrations.AddField(
            model_name="pullcomparison",
            name="head_run",
            field=models.ForeignKey(
                help_text="Its latest attempt.",
                on_delete=django.db.models.deletion.CASCADE,
                related_name="+",
                to="ingest.run",
            ),
        ),
        migrations.AddField(
            model_name="pullcomparison",
            name="pin",
            field=models.ForeignKey(
                blank=True,
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="+",
                to="dashboard.pin",
            ),
        ),
        migrations.AddField(
            model_name="pullcomparison",
            name="pinned_run",
            field=models.ForeignKey(
                blank=True,
                help_text="This stream's run for the pin.",
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="+",
                to="ingest.run",
            ),
        ),
        migrations.AddField(
            model_name="pullcomparison",
            name="repository",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="comparisons",
                to="ingest.repository",
            ),
        ),
        migrations.AddField(
            model_name="pullcomparison",
            name="stream",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="comparisons", to="ingest.stream"
            ),
        ),
        migrations.AddIndex(
            model_name="finding",
            index=models.Index(fields=["stream", "pull", "branch"], name="finding_by_place"),
        ),
        migrations.AddConstraint(
            model_name="missingpermission",
            constraint=models.UniqueConstraint(fields=("repository", "name"), name="missing_permission_key"),
        ),
        migrations.AddConstraint(
            model_name="publication",
            constraint=models.UniqueConstraint(fields=("repository", "pull"), name="publication_key"),
        ),
        migrations.AddConstraint(
            model_name="pullcomparison",
            constraint=models.UniqueConstraint(fields=("repository", "pull", "stream"), name="comparison_key"),
        ),
    ]
