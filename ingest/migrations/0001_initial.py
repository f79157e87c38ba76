import uuid

import django.core.validators
import django.db.models.deletion
import django.db.models.functions.text
import django.utils.timezone
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("auth", "0012_alter_user_first_name_max_length"),
    ]

    operations = [
        migrations.CreateModel(
            name="JobName",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("workflow", models.CharField(blank=True, max_length=300)),
                ("name", models.CharField(max_length=300)),
                ("shard", models.IntegerField(blank=True, null=True)),
                ("first_seen", models.DateTimeField(blank=True, help_text="On the default branch.", null=True)),
                ("last_seen", models.DateTimeField(blank=True, help_text="On the default branch.", null=True)),
                ("signature", models.JSONField(default=list, help_text="A sample of the items of its latest job.")),
                ("signed_at", models.DateTimeField(blank=True, null=True)),
            ],
        ),
        migrations.CreateModel(
            name="Quota",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("account", models.CharField(max_length=100, unique=True)),
                ("limit", models.IntegerField(blank=True, null=True)),
                ("remaining", models.IntegerField(blank=True, null=True)),
                ("resets_at", models.DateTimeField(blank=True, null=True)),
                (
                    "blocked_until",
                    models.DateTimeField(blank=True, help_text="No request is sent before this.", null=True),
                ),
                ("read_at", models.DateTimeField(default=django.utils.timezone.now)),
            ],
        ),
        migrations.CreateModel(
            name="Worker",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("name", models.CharField(max_length=200, unique=True)),
                ("seen_at", models.DateTimeField()),
            ],
        ),
        migrations.CreateModel(
            name="Change",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "branch",
                    models.CharField(blank=True, help_text="With no pull request either: everything.", max_length=300),
                ),
                ("pull", models.BigIntegerField(blank=True, null=True)),
                (
                    "since",
                    models.DateTimeField(
                        blank=True, help_text="The earliest position affected; empty for all.", null=True
                    ),
                ),
                ("live", models.BooleanField(default=False, help_text="News, as opposed to a backfill.")),
                (
                    "job_name",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="changes", to="ingest.jobname"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Repository",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "name",
                    models.CharField(
                        help_text="OWNER/REPO",
                        max_length=200,
                        validators=[
                            django.core.validators.RegexValidator(
                                "\\A(?!\\.+/)[A-Za-z0-9_.-]{1,100}/(?!\\.+\\Z)[A-Za-z0-9_.-]{1,99}\\Z",
                                "Write it as OWNER/REPO.",
                            )
                        ],
                    ),
                ),
                ("uid", models.UUIDField(default=uuid.uuid4, editable=False)),
                ("github_id", models.BigIntegerField(blank=True, editable=False, null=True, unique=True)),
                ("html_url", models.URLField(blank=True, editable=False, max_length=500)),
                ("default_branch", models.CharField(default="main", max_length=300)),
                (
                    "private",
                    models.BooleanField(default=True, help_text="Visible only to superusers and the groups below."),
                ),
                (
                    "tracked",
                    models.BooleanField(
                        default=False, help_text="Sync it from GitHub. Off for one that only gets uploads."
                    ),
                ),
                ("simulated", models.BooleanField(default=False, editable=False)),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                ("groups", models.ManyToManyField(blank=True, related_name="repositories", to="auth.group")),
            ],
            options={
                "verbose_name_plural": "repositories",
                "ordering": ["name"],
            },
        ),
        migrations.CreateModel(
            name="PullRequest",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("number", models.BigIntegerField()),
                ("title", models.CharField(blank=True, max_length=300)),
                ("open", models.BooleanField(default=True)),
                ("head_sha", models.CharField(blank=True, max_length=64)),
                ("head_owner", models.CharField(blank=True, max_length=100)),
                ("head_branch", models.CharField(blank=True, max_length=300)),
                ("base_sha", models.CharField(blank=True, max_length=64)),
                ("base_branch", models.CharField(blank=True, max_length=300)),
                ("created_at", models.DateTimeField(blank=True, null=True)),
                ("updated_at", models.DateTimeField(blank=True, null=True)),
                ("closed_at", models.DateTimeField(blank=True, null=True)),
                (
                    "repository",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="pulls",
                        to="ingest.repository",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="NamePage",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("number", models.IntegerField()),
                ("end", models.IntegerField(help_text="One past its last label.")),
                ("data", models.BinaryField()),
                (
                    "repository",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="name_pages",
                        to="ingest.repository",
                    ),
                ),
            ],
        ),
        migrations.AddField(
            model_name="jobname",
            name="repository",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="job_names",
                to="ingest.repository",
            ),
        ),
        migrations.CreateModel(
            name="ETag",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("subject", models.CharField(max_length=320)),
                ("value", models.TextField()),
                (
                    "repository",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="etags",
                        to="ingest.repository",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Commit",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("sha", models.CharField(max_length=64)),
                ("parents", models.JSONField(blank=True, default=list)),
                ("first_parent", models.CharField(blank=True, editable=False, max_length=64)),
                ("message", models.CharField(blank=True, max_length=300)),
                (
                    "repository",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="commits",
                        to="ingest.repository",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="CacheUsage",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("used_bytes", models.BigIntegerField()),
                ("limit_bytes", models.BigIntegerField()),
                ("read_at", models.DateTimeField()),
                (
                    "repository",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE, related_name="cache_usage", to="ingest.repository"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="CacheEntry",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("github_id", models.BigIntegerField()),
                ("key", models.TextField()),
                ("ref", models.TextField()),
                ("size_bytes", models.BigIntegerField()),
                ("created_at", models.DateTimeField()),
                ("last_accessed_at", models.DateTimeField()),
                (
                    "gone_since",
                    models.DateTimeField(blank=True, help_text="When a listing first lacked it.", null=True),
                ),
                (
                    "repository",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="cache_entries",
                        to="ingest.repository",
                    ),
                ),
            ],
            options={
                "verbose_name_plural": "cache entries",
            },
        ),
        migrations.CreateModel(
            name="Run",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("workflow", models.CharField(blank=True, max_length=300)),
                ("key", models.CharField(help_text="Its number; without one, what stands in.", max_length=120)),
                ("number", models.BigIntegerField(blank=True, null=True)),
                ("attempt", models.IntegerField(default=1)),
                ("event", models.CharField(max_length=60)),
                ("branch", models.CharField(max_length=300)),
                ("sha", models.CharField(max_length=64)),
                ("pull", models.BigIntegerField(blank=True, null=True)),
                ("base_sha", models.CharField(blank=True, max_length=64)),
                ("base_branch", models.CharField(blank=True, max_length=300)),
                ("fork", models.BooleanField(default=False)),
                (
                    "role",
                    models.CharField(
                        choices=[
                            ("history", "part of its branch's history"),
                            ("pull", "a pull request's"),
                            ("other", "shown, but never judged"),
                        ],
                        max_length=10,
                    ),
                ),
                ("from_github", models.BooleanField(default=False)),
                ("started", models.DateTimeField(help_text="When this attempt's first job started.")),
                ("first_started", models.DateTimeField(help_text="The same for the first attempt.")),
                (
                    "position",
                    models.DateTimeField(help_text="Sorts runs: the first start, or later if an ancestor ran later."),
                ),
                (
                    "placed",
                    models.BooleanField(
                        default=False, editable=False, help_text="Its position has been set by ancestry."
                    ),
                ),
                ("warnings", models.JSONField(blank=True, default=list, help_text="Faults that belong to no one job.")),
                (
                    "skipped",
                    models.JSONField(
                        blank=True, default=list, help_text="What filters left out: kind, name and reason."
                    ),
                ),
                (
                    "repository",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="runs",
                        to="ingest.repository",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Job",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("github_id", models.BigIntegerField(default=0, help_text="Separates namesakes; 0 when unknown.")),
                ("started", models.DateTimeField()),
                ("seconds", models.FloatField(blank=True, null=True)),
                ("queued_seconds", models.FloatField(blank=True, null=True)),
                ("conclusion", models.CharField(blank=True, max_length=60)),
                ("runner", models.CharField(blank=True, max_length=300)),
                (
                    "parts",
                    models.JSONField(default=dict, help_text="Caches, environment, warnings and formats, by source."),
                ),
                ("counts", models.JSONField(default=dict, help_text="Measurements by kind.")),
                (
                    "item_seconds",
                    models.FloatField(
                        blank=True, help_text="Steps count only where there is nothing finer.", null=True
                    ),
                ),
                ("compile_seconds", models.FloatField(blank=True, null=True)),
                ("cache_hits", models.BigIntegerField(blank=True, null=True)),
                ("cache_misses", models.BigIntegerField(blank=True, null=True)),
                ("failures", models.IntegerField(default=0)),
                (
                    "stored_at",
                    models.DateTimeField(auto_now=True, help_text="Retention counts from here, not from its start."),
                ),
                ("thinned", models.BooleanField(default=False, help_text="Retention removed its measurements.")),
                (
                    "job_name",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="jobs",
                        to="ingest.jobname",
                    ),
                ),
                (
                    "run",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="jobs",
                        to="ingest.run",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="RunPage",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("oldest", models.DateTimeField()),
                (
                    "newest",
                    models.DateTimeField(
                        blank=True, help_text="Empty for the page on which new runs appear.", null=True
                    ),
                ),
                (
                    "rest_until",
                    models.DateTimeField(blank=True, help_text="Other pages hold the runs up to this time.", null=True),
                ),
                ("etag", models.TextField(blank=True)),
                ("backfill", models.BooleanField(default=False, help_text="What it lists next is history, not news.")),
                ("unfinished", models.BooleanField(default=False, help_text="It lists a run that has not ended.")),
                ("read_at", models.DateTimeField(blank=True, null=True)),
                (
                    "repository",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="run_pages", to="ingest.repository"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="SeenRun",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("github_id", models.BigIntegerField()),
                ("attempt", models.IntegerField(help_text="The latest that has finished.")),
                ("created_at", models.DateTimeField()),
                ("facts", models.JSONField()),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("pending", "Pending"),
                            ("stored", "Stored"),
                            ("bare", "stored without credentials, so without logs and artifacts"),
                            ("filtered", "its workflow is left out"),
                        ],
                        default="pending",
                        max_length=10,
                    ),
                ),
                ("live", models.BooleanField(default=False, help_text="News, as opposed to a backfill.")),
                (
                    "progress",
                    models.JSONField(
                        default=dict, help_text="The jobs read in full so far, each with its artifacts' ids."
                    ),
                ),
                (
                    "repository",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="seen_runs",
                        to="ingest.repository",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Stream",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("workflow", models.CharField(blank=True, editable=False, max_length=300)),
                ("name", models.CharField(editable=False, max_length=300)),
                ("sharded", models.BooleanField(default=False, editable=False)),
                (
                    "frozen_before",
                    models.DateTimeField(
                        blank=True,
                        editable=False,
                        help_text="Older runs were thinned, so their findings are final.",
                        null=True,
                    ),
                ),
                (
                    "counterpart",
                    models.ForeignKey(
                        blank=True,
                        help_text="For a job that runs only on pull requests: the job on the base branch to compare it with.",
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to="ingest.stream",
                    ),
                ),
                (
                    "repository",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="streams", to="ingest.repository"
                    ),
                ),
            ],
            options={
                "ordering": ["workflow", "name"],
            },
        ),
        migrations.AddField(
            model_name="jobname",
            name="stream",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="job_names", to="ingest.stream"
            ),
        ),
        migrations.CreateModel(
            name="SyncFilters",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "workflows",
                    models.TextField(
                        blank=True,
                        help_text="Workflow names or file names; empty reads all. One a line, with * and ?; a line that starts with ! leaves out. The last line that matches decides.",
                    ),
                ),
                (
                    "jobs",
                    models.TextField(
                        blank=True,
                        help_text="Job names; empty reads all. One a line, with * and ?; a line that starts with ! leaves out. The last line that matches decides.",
                    ),
                ),
                (
                    "artifacts",
                    models.TextField(
                        blank=True,
                        default="*\n!*.whl\n!*wheel\n!*wheels\n!wheel\n!wheel-*\n!wheels-*\n!*-wheel-*\n!*-wheels-*\n!*wheelhouse*\n!cibw-*\n!*sdist*\n!dist\n!dist-*\n!*-dist\n!image\n!image-*\n!*-image\n!*-images\n!*docker-image*\n!*.dockerbuild\n!*.img\n!*.iso\n!*binary\n!*binaries\n!*installer*\n!*.apk\n!*.conda\n!*.deb\n!*.dmg\n!*.exe\n!*.jar\n!*.msi\n!*.rpm\n!github-pages\n*junit*\n*test-report*\n*test-result*\n*timing*\n*ninja*\n*trace*",
                        help_text="Artifact names. One a line, with * and ?; a line that starts with ! leaves out. The last line that matches decides.",
                    ),
                ),
                (
                    "max_artifact_mib",
                    models.PositiveIntegerField(
                        default=100,
                        help_text="Larger ones are taken for build outputs, and are not downloaded.",
                        validators=[
                            django.core.validators.MinValueValidator(1),
                            django.core.validators.MaxValueValidator(1024),
                        ],
                        verbose_name="largest artifact (MiB)",
                    ),
                ),
                (
                    "repository",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE, related_name="sync_filters", to="ingest.repository"
                    ),
                ),
            ],
            options={
                "verbose_name": "sync filters",
                "verbose_name_plural": "sync filters",
            },
        ),
        migrations.CreateModel(
            name="SyncState",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "wanted_since",
                    models.DateTimeField(blank=True, help_text="How far back the backfill should go.", null=True),
                ),
                (
                    "listed_since",
                    models.DateTimeField(blank=True, help_text="How far back run pages have been laid out.", null=True),
                ),
                (
                    "pulls_until",
                    models.DateTimeField(blank=True, help_text="The latest pull request update seen.", null=True),
                ),
                ("polled_at", models.DateTimeField(blank=True, null=True)),
                ("installation_id", models.BigIntegerField(blank=True, null=True)),
                ("private_on_github", models.BooleanField(blank=True, null=True)),
                (
                    "warnings",
                    models.JSONField(
                        blank=True, default=dict, help_text="What sync does without, and why, by subject."
                    ),
                ),
                (
                    "quota",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to="ingest.quota",
                    ),
                ),
                (
                    "repository",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE, related_name="sync_state", to="ingest.repository"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Token",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("name", models.CharField(blank=True, help_text="Who uses it, such as Jenkins.", max_length=100)),
                ("hint", models.CharField(editable=False, max_length=9, verbose_name="starts with")),
                ("digest", models.CharField(editable=False, max_length=64, unique=True)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now, editable=False)),
                ("last_used_at", models.DateTimeField(blank=True, editable=False, null=True)),
                ("revoked_at", models.DateTimeField(blank=True, editable=False, null=True)),
                (
                    "repository",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="tokens", to="ingest.repository"
                    ),
                ),
            ],
            options={
                "verbose_name": "API token",
            },
        ),
        migrations.CreateModel(
            name="Upload",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("options", models.JSONField(help_text="The job's identity, as for `ingest`.")),
                ("job_key", models.CharField(help_text="Equal for uploads that replace each other.", max_length=64)),
                ("files", models.JSONField(default=list)),
                ("size_bytes", models.BigIntegerField()),
                ("received_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("pending", "Pending"),
                            ("stored", "Stored"),
                            ("replaced", "Replaced"),
                            ("refused", "Refused"),
                        ],
                        default="pending",
                        max_length=10,
                    ),
                ),
                ("finished_at", models.DateTimeField(blank=True, null=True)),
                ("warnings", models.JSONField(blank=True, default=list)),
                (
                    "job",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to="ingest.job",
                    ),
                ),
                (
                    "repository",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="uploads",
                        to="ingest.repository",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="UploadPart",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("file", models.IntegerField(help_text="Its position in the upload's files.")),
                ("data", models.BinaryField()),
                (
                    "upload",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="parts", to="ingest.upload"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Work",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("kind", models.CharField(max_length=40)),
                ("key", models.CharField(blank=True, max_length=200)),
                ("payload", models.JSONField(blank=True, default=dict)),
                ("priority", models.SmallIntegerField(help_text="Lowest first.")),
                ("not_before", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "batching",
                    models.BooleanField(
                        default=False, help_text="It waits only for more to gather, and may start early."
                    ),
                ),
                ("requests", models.IntegerField(default=1, help_text="A rise while it runs makes it run again.")),
                ("owner", models.CharField(blank=True, max_length=200)),
                ("lease_until", models.DateTimeField(blank=True, null=True)),
                ("faults", models.IntegerField(default=0, help_text="Tries that ended in an error.")),
                ("deaths", models.IntegerField(default=0, help_text="Tries during which the process died.")),
                (
                    "failed",
                    models.BooleanField(default=False, help_text="Set aside until it is retried or requested again."),
                ),
                ("error", models.TextField(blank=True)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "repository",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="work",
                        to="ingest.repository",
                    ),
                ),
            ],
            options={
                "verbose_name_plural": "work",
            },
        ),
        migrations.CreateModel(
            name="Block",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("number", models.IntegerField()),
                ("source", models.CharField(max_length=10)),
                ("data", models.BinaryField()),
                (
                    "job",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="blocks",
                        to="ingest.job",
                    ),
                ),
            ],
            options={
                "constraints": [models.UniqueConstraint(fields=("job", "number", "source"), name="block_number")],
            },
        ),
        migrations.AddConstraint(
            model_name="repository",
            constraint=models.UniqueConstraint(
                django.db.models.functions.text.Lower("name"),
                name="repository_name",
                violation_error_message="That repository is already here.",
            ),
        ),
        migrations.AddConstraint(
            model_name="pullrequest",
            constraint=models.UniqueConstraint(fields=("repository", "number"), name="pull_number"),
        ),
        migrations.AddConstraint(
            model_name="namepage",
            constraint=models.UniqueConstraint(fields=("repository", "number"), name="name_page_number"),
        ),
        migrations.AddConstraint(
            model_name="etag",
            constraint=models.UniqueConstraint(fields=("repository", "subject"), name="etag_subject"),
        ),
        migrations.AddIndex(
            model_name="commit",
            index=models.Index(fields=["repository", "first_parent"], name="commit_by_parent"),
        ),
        migrations.AddConstraint(
            model_name="commit",
            constraint=models.UniqueConstraint(fields=("repository", "sha"), name="commit_sha"),
        ),
        migrations.AddConstraint(
            model_name="cacheentry",
            constraint=models.UniqueConstraint(fields=("repository", "github_id"), name="cache_entry_id"),
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(fields=["repository", "branch", "position"], name="run_by_branch"),
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(fields=["repository", "position"], name="run_by_position"),
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(fields=["repository", "pull"], name="run_by_pull"),
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(fields=["repository", "sha"], name="run_by_sha"),
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(condition=models.Q(("placed", False)), fields=["repository"], name="run_to_place"),
        ),
        migrations.AddConstraint(
            model_name="run",
            constraint=models.UniqueConstraint(fields=("repository", "key", "workflow", "attempt"), name="run_key"),
        ),
        migrations.AddIndex(
            model_name="job",
            index=models.Index(fields=["job_name", "started"], name="job_by_name"),
        ),
        migrations.AddConstraint(
            model_name="job",
            constraint=models.UniqueConstraint(fields=("run", "job_name", "github_id"), name="job_key"),
        ),
        migrations.AddIndex(
            model_name="seenrun",
            index=models.Index(fields=["repository", "state"], name="seen_run_state"),
        ),
        migrations.AddConstraint(
            model_name="seenrun",
            constraint=models.UniqueConstraint(fields=("repository", "github_id"), name="seen_run_id"),
        ),
        migrations.AddConstraint(
            model_name="jobname",
            constraint=models.UniqueConstraint(fields=("repository", "workflow", "name"), name="job_name"),
        ),
        migrations.AddIndex(
            model_name="upload",
            index=models.Index(fields=["repository", "received_at"], name="upload_by_time"),
        ),
        migrations.AddIndex(
            model_name="upload",
            index=models.Index(fields=["repository", "state"], name="upload_by_state"),
        ),
        migrations.AddIndex(
            model_name="work",
            index=models.Index(fields=["priority", "repository", "id"], name="work_turn"),
        ),
        migrations.AddConstraint(
            model_name="work",
            constraint=models.UniqueConstraint(fields=("kind", "key"), name="work_key"),
        ),
    ]
