"""A row in the table of metrics is all that a metric needs."""

import json

from ingest.schema.metrics import METRICS
from tests.support.builders import REPO


def test_every_metric_survives_load_and_export(db, command, tmp_path):
    figures = {name: index + 1 for index, name in enumerate(METRICS)}
    rows = [{"kind": "test", "name": "all", **figures}, {"kind": "test", "name": "none"}]
    job = {"repo": REPO, "sha": "abc", "job": "test", "measurements": rows, "changed_files": ["./b.py", "a\\c.py"]}
    (tmp_path / "history").write_text(json.dumps(job))
    command("load", tmp_path / "history")
    exported = json.loads(command("export", REPO))
    assert sorted(exported["measurements"], key=lambda row: row["name"]) == rows
    assert exported["changed_files"] == ["a/c.py", "b.py"]
