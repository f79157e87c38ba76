from typing import Any

from django.db import migrations


def _plain(summary: str, items: list[Any]) -> str:
    message = items[0].get("note") if items else ""
    return summary.removesuffix(f": {message}") + "." if summary.endswith(f": {message}") else summary


def drop_messages(apps: Any, schema_editor: Any) -> None:
    """Strangers may read a summary. The message stays in the finding's items."""
    for finding in apps.get_model("dashboard", "Finding").objects.filter(type="failure").iterator(100):
        finding.summary = _plain(finding.summary, finding.items)
        finding.save(update_fields=["summary"])
    for comparison in apps.get_model("dashboard", "PullComparison").objects.only("findings").iterator(100):
        if failures := [finding for finding in comparison.findings if finding["type"] == "failure"]:
            for finding in failures:
                finding["summary"] = _plain(finding["summary"], finding["items"])
            comparison.save(update_fields=["findings"])


class Migration(migrations.Migration):
    dependencies = [("dashboard", "0011_finding_lists")]

    operations = [migrations.RunPython(drop_messages, migrations.RunPython.noop)]
