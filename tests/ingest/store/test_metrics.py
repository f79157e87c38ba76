"""A row in the table of metrics is all that a metric needs."""

import json

import pytest

from ingest.schema.metrics import METRICS
from ingest.schema.results import COMMON_METRICS, Measurement, metrics_to_read
from tests.support.builders import REPO, job, load


def test_every_metric_survives_load_and_export(db, command, tmp_path):
    figures = {name: index + 1 for index, name in enumerate(METRICS)}
    rows = [{"kind": "test", "name": "all", **figures}, {"kind": "test", "name": "none"}]
    record = {"repo": REPO, "sha": "abc", "job": "test", "measurements": rows, "changed_files": ["./b.py", "a\\c.py"]}
    (tmp_path / "history").write_text(json.dumps(record))
    command("load", tmp_path / "history")
    exported = json.loads(command("export", REPO))
    assert sorted(exported["measurements"], key=lambda row: row["name"]) == rows
    assert exported["changed_files"] == ["a/c.py", "b.py"]


@pytest.mark.parametrize("name", sorted(COMMON_METRICS))
def test_a_metric_is_read_where_it_is_the_only_one(name):
    assert name in metrics_to_read([Measurement("test", "none"), Measurement("test", "one", **{name: 0})])


def test_each_units_compiler_and_flags_survive_load_and_export(command):
    told = [{"compiler": "gcc 12", "flags": "-O2"}, {}, {"compiler": "gcc 12", "message": "no"}, {"flags": "-O0 é"}]
    units = [{"kind": "unit", "name": f"{at}.o", "seconds": 1.0, **each} for at, each in enumerate(told)]
    load([job(0) | {"measurements": units}])
    assert json.loads(command("export", REPO))["measurements"] == units
