from typing import Any

from django.db import migrations, models

TITLES = {"regression": "Slower", "improvement": "Faster", "graph-breaks": "Graph breaks or recompiles"}
BATCH = 40  # the work's priority


def judge_again(apps: Any, schema_editor: Any) -> None:
    """Drafts have a new layout, and no job has its conclusion yet. Stored verdicts stand until they are replaced."""
    change, job_name, work_row = (apps.get_model("ingest", name) for name in ("Change", "JobName", "Work"))
    apps.get_model("dashboard", "PullComparison").objects.update(draft=None, weighed=True)
    names = job_name.objects.values("stream_id").annotate(any_name=models.Min("pk"))
    change.objects.bulk_create(change(job_name_id=pk) for pk in names.values_list("any_name", flat=True))
    repositories = job_name.objects.values_list("repository_id", flat=True).distinct()
    work = [work_row(kind="arrange", key=str(pk), repository_id=pk, priority=BATCH) for pk in repositories]
    work_row.objects.bulk_create(work, ignore_conflicts=True)


def conclude_from_totals(apps: Any, schema_editor: Any) -> None:
    """A job whose detail is gone is never judged again, so its counters alone must tell."""
    conclusion = apps.get_model("dashboard", "JobConclusion")
    jobs = apps.get_model("ingest", "Job").objects.filter(thinned=True).exclude(cache_hits=None)
    rows = [
        conclusion(job_id=pk, cache="warm" if hits > (misses or 0) else "partly cached" if hits else "lost")
        for pk, hits, misses in jobs.values_list("pk", "cache_hits", "cache_misses").iterator()
        if hits or misses
    ]
    conclusion.objects.bulk_create(rows, 500, update_conflicts=True, update_fields=["cache"], unique_fields=["job"])


def give_titles(apps: Any, schema_editor: Any) -> None:
    """A report of format 1 has only its findings' types."""
    for row in apps.get_model("dashboard", "PullComparison").objects.only("findings").iterator():
        if untitled := [finding for finding in row.findings if not finding.get("title")]:
            for finding in untitled:
                finding["title"] = TITLES.get(finding["type"]) or finding["type"].replace("-", " ").capitalize()
            row.save(update_fields=["findings"])


class Migration(migrations.Migration):
    dependencies = [("dashboard", "0014_conclusions")]

    operations = [migrations.RunPython(step) for step in (judge_again, conclude_from_totals, give_titles)]
