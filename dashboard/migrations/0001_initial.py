import django.core.validators
import django.db.models.deletion
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("ingest", "0001_initial"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="Pin",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("branch", models.CharField(blank=True, help_text="Empty for every branch.", max_length=300)),
                ("note", models.TextField(blank=True)),
                ("expires_at", models.DateTimeField(blank=True, null=True)),
                ("set_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("lifted_at", models.DateTimeField(blank=True, null=True)),
                (
                    "lifted_by",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "repository",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="pins", to="ingest.repository"
                    ),
                ),
                (
                    "run",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.RESTRICT, related_name="pins", to="ingest.run"
                    ),
                ),
                (
                    "set_by",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "stream",
                    models.ForeignKey(
                        blank=True,
                        help_text="Empty for all.",
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="pins",
                        to="ingest.stream",
                        verbose_name="job",
                    ),
                ),
            ],
            options={
                "verbose_name": "baseline pin",
            },
        ),
        migrations.CreateModel(
            name="Preferences",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "bot",
                    models.CharField(
                        choices=[("off", "Off"), ("changes", "Only when something changed"), ("always", "Always")],
                        default="off",
                        max_length=10,
                        verbose_name="comment on pull requests",
                    ),
                ),
                (
                    "gating",
                    models.BooleanField(
                        default=False, help_text="Fail the check or status when the verdict is a regression."
                    ),
                ),
                (
                    "alert_url",
                    models.CharField(
                        blank=True,
                        help_text="A Slack-compatible address that gets each new finding on the default branch.",
                        max_length=1000,
                        validators=[django.core.validators.URLValidator(["https", "http"])],
                        verbose_name="alert webhook",
                    ),
                ),
                (
                    "min_runs",
                    models.IntegerField(
                        blank=True,
                        help_text="Runs for which a step must hold. Default: 3.",
                        null=True,
                        validators=[
                            django.core.validators.MinValueValidator(2),
                            django.core.validators.MaxValueValidator(20),
                        ],
                    ),
                ),
                (
                    "min_percent",
                    models.FloatField(
                        blank=True,
                        help_text="The smallest step, in percent. Default: 10.",
                        null=True,
                        validators=[django.core.validators.MinValueValidator(1)],
                    ),
                ),
                (
                    "min_seconds",
                    models.FloatField(
                        blank=True,
                        help_text="The smallest step, in seconds. Default: 1.",
                        null=True,
                        validators=[django.core.validators.MinValueValidator(0.001)],
                    ),
                ),
                (
                    "cache_miss_seconds",
                    models.FloatField(
                        blank=True,
                        help_text="What a lost cache must cost. Default: 30.",
                        null=True,
                        validators=[django.core.validators.MinValueValidator(0)],
                    ),
                ),
                (
                    "shard_ratio",
                    models.FloatField(
                        blank=True,
                        help_text="A slow shard's time over the mean. Default: 1.3 times.",
                        null=True,
                        validators=[django.core.validators.MinValueValidator(1)],
                    ),
                ),
                (
                    "shard_seconds",
                    models.FloatField(
                        blank=True,
                        help_text="The same in seconds. Default: 60.",
                        null=True,
                        validators=[django.core.validators.MinValueValidator(0)],
                    ),
                ),
                (
                    "bottleneck_percent",
                    models.FloatField(
                        blank=True,
                        help_text="How much a unit must hold up a build. Default: 10.",
                        null=True,
                        validators=[django.core.validators.MinValueValidator(0)],
                    ),
                ),
                (
                    "bottleneck_seconds",
                    models.FloatField(
                        blank=True,
                        help_text="The same in seconds. Default: 10.",
                        null=True,
                        validators=[django.core.validators.MinValueValidator(0)],
                    ),
                ),
                (
                    "repository",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE, related_name="preferences", to="ingest.repository"
                    ),
                ),
            ],
            options={
                "verbose_name_plural": "preferences",
            },
        ),
        migrations.CreateModel(
            name="Finding",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("branch", models.CharField(blank=True, help_text="Empty on a pull request.", max_length=300)),
                ("pull", models.BigIntegerField(blank=True, null=True)),
                (
                    "type",
                    models.CharField(
                        choices=[
                            ("regression", "regression"),
                            ("improvement", "improvement"),
                            ("cache-miss", "cache-miss"),
                            ("slow-shard", "slow-shard"),
                            ("bottleneck", "bottleneck"),
                            ("graph-breaks", "graph-breaks"),
                            ("failure", "failure"),
                            ("drift", "drift"),
                        ],
                        max_length=20,
                    ),
                ),
                (
                    "cause",
                    models.CharField(
                        blank=True,
                        choices=[
                            ("code", "code"),
                            ("cache", "cache"),
                            ("environment", "environment"),
                            ("runner", "runner"),
                        ],
                        max_length=20,
                    ),
                ),
                ("job", models.CharField(max_length=300)),
                ("over", models.BooleanField(default=False)),
                (
                    "window",
                    models.IntegerField(
                        default=0, editable=False, help_text="Where the core of the window that found it starts."
                    ),
                ),
                (
                    "withdrawn",
                    models.BooleanField(
                        default=False,
                        help_text="Later analysis no longer finds it. It is hidden, and keeps its id in case it returns.",
                    ),
                ),
                ("before", models.FloatField(blank=True, null=True)),
                ("after", models.FloatField(blank=True, null=True)),
                ("seconds_lost", models.FloatField(blank=True, help_text="Per run.", null=True)),
                ("summary", models.TextField()),
                ("advice", models.TextField(blank=True)),
                ("items", models.JSONField(blank=True, default=list, help_text="Each `ItemChange`, largest first.")),
                ("evidence", models.JSONField(blank=True, default=dict)),
                ("flaky", models.BooleanField(default=False)),
                (
                    "triage",
                    models.CharField(
                        blank=True,
                        choices=[
                            ("acknowledged", "Acknowledged"),
                            ("accepted", "Accepted as intended"),
                            ("dismissed", "Dismissed"),
                        ],
                        max_length=20,
                    ),
                ),
                ("triage_note", models.TextField(blank=True)),
                ("triaged_at", models.DateTimeField(blank=True, null=True)),
                ("notified_at", models.DateTimeField(blank=True, null=True)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "end_run",
                    models.ForeignKey(
                        blank=True,
                        help_text="The first run without it.",
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to="ingest.run",
                    ),
                ),
                (
                    "first_run",
                    models.ForeignKey(
                        help_text="The first run that shows it.",
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="ingest.run",
                    ),
                ),
                (
                    "previous_run",
                    models.ForeignKey(
                        blank=True,
                        help_text="The last run before it.",
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to="ingest.run",
                    ),
                ),
                (
                    "repository",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="findings", to="ingest.repository"
                    ),
                ),
                (
                    "stream",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="findings", to="ingest.stream"
                    ),
                ),
                (
                    "triaged_by",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
            options={
                "permissions": [("triage_finding", "Can triage findings")],
                "indexes": [models.Index(fields=["stream", "pull", "branch"], name="finding_by_place")],
            },
        ),
        migrations.CreateModel(
            name="MissingPermission",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("name", models.CharField(help_text="As GitHub's settings call it.", max_length=40)),
                (
                    "repository",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="missing_permissions",
                        to="ingest.repository",
                    ),
                ),
            ],
            options={
                "constraints": [models.UniqueConstraint(fields=("repository", "name"), name="missing_permission_key")],
            },
        ),
        migrations.CreateModel(
            name="Publication",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("pull", models.BigIntegerField()),
                ("comment_digest", models.CharField(blank=True, max_length=64)),
                ("check_digest", models.CharField(blank=True, max_length=64)),
                (
                    "author",
                    models.CharField(blank=True, help_text="The login that GitHub gave its comment.", max_length=100),
                ),
                (
                    "waiting_sha",
                    models.CharField(blank=True, help_text="A commit with results still to come.", max_length=64),
                ),
                ("running", models.JSONField(blank=True, default=list, help_text="The jobs that it waits for.")),
                (
                    "repository",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="publications",
                        to="ingest.repository",
                    ),
                ),
            ],
            options={
                "constraints": [models.UniqueConstraint(fields=("repository", "pull"), name="publication_key")],
            },
        ),
        migrations.CreateModel(
            name="PullComparison",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("pull", models.BigIntegerField()),
                ("base_branch", models.CharField(max_length=300)),
                (
                    "parent_pull",
                    models.BigIntegerField(blank=True, help_text="The pull request that it is stacked on.", null=True),
                ),
                (
                    "exact_base",
                    models.BooleanField(default=False, help_text="That run built the very commit that it is based on."),
                ),
                ("verdict", models.CharField(max_length=20)),
                ("before", models.FloatField(default=0)),
                ("after", models.FloatField(default=0)),
                ("breakdown", models.JSONField(default=dict)),
                (
                    "findings",
                    models.JSONField(
                        default=list, help_text="Each as `Finding.to_json`, with `inherited` and its largest `items`."
                    ),
                ),
                ("deltas", models.JSONField(default=list, help_text="The largest `ItemChange`s.")),
                ("notes", models.JSONField(default=list)),
                (
                    "base_run",
                    models.ForeignKey(
                        blank=True,
                        help_text="The last run of its base's history.",
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to="ingest.run",
                    ),
                ),
                (
                    "base_stream",
                    models.ForeignKey(
                        blank=True,
                        help_text="Another job, standing in for it.",
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to="ingest.stream",
                    ),
                ),
                (
                    "head_run",
                    models.ForeignKey(
                        help_text="Its latest attempt.",
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="ingest.run",
                    ),
                ),
                (
                    "pin",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to="dashboard.pin",
                    ),
                ),
                (
                    "pinned_run",
                    models.ForeignKey(
                        blank=True,
                        help_text="This stream's run for the pin.",
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to="ingest.run",
                    ),
                ),
                (
                    "repository",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="comparisons",
                        to="ingest.repository",
                    ),
                ),
                (
                    "stream",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="comparisons", to="ingest.stream"
                    ),
                ),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(fields=("repository", "pull", "stream"), name="comparison_key")
                ],
            },
        ),
    ]
