from typing import Any

from django.db import migrations, models
from django.db.models.functions import Cast


def total_uncacheable_calls(apps: Any, _: Any) -> None:
    jobs = apps.get_model("ingest", "Job").objects
    counting = jobs.alias(text=Cast("parts", models.TextField())).filter(text__contains='"uncacheable"')
    for pk in list(counting.values_list("pk", flat=True)):
        parts, known, total = jobs.get(pk=pk).parts, set[tuple[str, str | None]](), 0
        for source in sorted(parts):  # a cache that both an upload and the log report counts once
            caches = [((cache["tool"], cache.get("key")), cache) for cache in parts[source].get("caches", [])]
            total += sum(cache.get("uncacheable") or 0 for name, cache in caches if name not in known)
            known |= {name for name, _ in caches}
        jobs.filter(pk=pk).update(cache_uncacheable=total or None)


class Migration(migrations.Migration):
    dependencies = [("ingest", "0005_changed_files")]

    operations = [
        migrations.AddField("job", "cache_uncacheable", models.BigIntegerField(null=True, blank=True)),
        migrations.RunPython(total_uncacheable_calls, migrations.RunPython.noop),
    ]
