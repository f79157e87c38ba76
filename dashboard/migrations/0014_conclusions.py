import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("dashboard", "0013_accepting_label"), ("ingest", "0007_messages_and_links")]

    operations = [
        migrations.RenameModel("RunnerSpeed", "JobConclusion"),
        migrations.RenameField("JobConclusion", "factor", "speed"),
        migrations.RemoveField(
            model_name="saving",
            name="share",
        ),
        migrations.AddField(
            model_name="finding",
            name="paid_share",
            field=models.FloatField(default=1, help_text="How much of that the job's time shows, in an average run."),
        ),
        migrations.AddField(
            model_name="jobconclusion",
            name="cache",
            field=models.CharField(
                blank=True,
                choices=[
                    ("warm", "warm"),
                    ("partly cached", "partly cached"),
                    ("rebuilt", "rebuilt"),
                    ("uncached", "uncached"),
                    ("lost", "lost"),
                ],
                max_length=20,
            ),
        ),
        migrations.AddField(
            model_name="jobconclusion",
            name="cache_reason",
            field=models.JSONField(blank=True, help_text="Why it was lost, in the first job of a streak.", null=True),
        ),
        migrations.AddField(
            model_name="jobconclusion",
            name="cache_seconds",
            field=models.FloatField(blank=True, help_text="What the cache saved; negative if it was lost.", null=True),
        ),
        migrations.AddField(
            model_name="jobconclusion",
            name="cold_build_seconds",
            field=models.FloatField(blank=True, help_text="Of every unit's latest real compile.", null=True),
        ),
        migrations.AddField(
            model_name="pullcomparison",
            name="reason",
            field=models.CharField(blank=True, help_text="For most of a change that is no one's fault.", max_length=20),
        ),
        migrations.AlterField(
            model_name="jobconclusion",
            name="job",
            field=models.OneToOneField(
                on_delete=django.db.models.deletion.CASCADE,
                primary_key=True,
                related_name="concluded",
                serialize=False,
                to="ingest.job",
            ),
        ),
        migrations.AlterField(
            model_name="jobconclusion",
            name="speed",
            field=models.FloatField(blank=True, help_text="1.2 is a runner 20% slower than is typical.", null=True),
        ),
    ]
