"""The dependencies between packages run one way, and a name means one thing."""

import ast
import json
import os
import subprocess
import sys
from collections import defaultdict
from pathlib import Path

import pytest
from django.core.management import call_command

from tests.support.builders import REPO, TESTS, job, junit, sha

ROOT = Path(__file__).parent.parent


def imports_of(folder):
    files = list((ROOT / folder).rglob("*.py"))
    assert files
    for file in files:
        for node in ast.walk(ast.parse(file.read_text("utf-8"))):
            if isinstance(node, ast.Import | ast.ImportFrom):
                modules = [node.module or ""] if isinstance(node, ast.ImportFrom) else [a.name for a in node.names]
                yield from ((file.name, module) for module in modules)


@pytest.mark.parametrize(
    ("folder", "forbidden"),
    [
        ("ingest", ("dashboard",)),
        ("ingest/formats", ("django", "ingest.models")),
        ("ingest/workflows", ("django", "ingest.models")),
        ("dashboard/analysis", ("django", "ingest.models", "dashboard.models")),
        ("dashboard/analysis/stats", ("ingest",)),
        ("dashboard/queries", ("dashboard.charts", "dashboard.views")),
        *((f"dashboard/{folder}", ("dashboard.queries",)) for folder in ("savings", "reports", "bot", "pins")),
        ("recorder/src", ("compilewatch.", "dashboard", "ingest", "django", "numpy")),
        ("plugin/src", ("compilewatch", "dashboard", "ingest", "django")),
    ],
)
def test_a_package_keeps_to_its_layer(folder, forbidden):
    assert [found for found in imports_of(folder) if found[1].startswith(forbidden)] == []


ANALYSIS_LAYERS = ["finding_types", "stats", "model", "timings", "explain", "detectors", "pull"]


@pytest.mark.parametrize("layer", ANALYSIS_LAYERS[1:])
def test_a_layer_of_the_analysis_uses_only_those_below_it(layer):
    allowed = ANALYSIS_LAYERS[: ANALYSIS_LAYERS.index(layer) + 1]
    own = [found for found in imports_of(f"dashboard/analysis/{layer}") if found[1].startswith("dashboard.analysis")]
    assert [(file, module) for file, module in own if [*module.split("."), ""][2] not in allowed] == []


def test_no_two_classes_share_a_name():
    """The API's schemas are named after what they describe, and Django fixes two names."""
    files = [file for package in ("compilewatch", "dashboard", "ingest") for file in (ROOT / package).rglob("*.py")]
    homes = defaultdict(list)
    for file in (file for file in files if file.parent != ROOT / "dashboard" / "api"):
        for node in ast.parse(file.read_text("utf-8")).body:
            if isinstance(node, ast.ClassDef) and not node.name.startswith("_"):
                homes[node.name].append(str(file.relative_to(ROOT)))
    assert {name for name, found in homes.items() if found[1:]} == {"Command", "Migration"}


@pytest.mark.django_db
def test_migrations_match_the_models():
    call_command("makemigrations", check=True, dry_run=True, verbosity=0)


def test_commands_that_draw_no_page_load_neither_pandas_nor_plotly(tmp_path):
    (tmp_path / "junit.xml").write_text(junit(TESTS))
    (tmp_path / "history.jsonl").write_text(json.dumps(job(0)))
    env = os.environ | {"COMPILEWATCH_HOME": str(tmp_path), "DATABASE_URL": "", "PYTHONPROFILEIMPORTTIME": "1"}
    for words in ("load history.jsonl", f"ingest junit.xml --repo {REPO} --sha {sha(1)} --job test"):
        command = [sys.executable, str(ROOT / "manage.py"), *words.split()]
        done = subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True, check=True)
        assert {"django", "pandas", "plotly"} & set(done.stderr.split()) == {"django"}


JUDGING = ("branch", "compare", "pinned", "windows", "conclusions", "explain", "pull", "timings.fit", "timings.work")
READERS = ["queries", "views", "charts", "api", "admin", "templatetags", "savings", "reports", "bot", "pins", "facts"]


@pytest.mark.parametrize("folder", [*READERS, "wording"])
def test_only_findings_has_anything_judged(folder):
    judging = tuple(f"dashboard.analysis.{module}" for module in JUDGING)
    assert [found for found in imports_of(f"dashboard/{folder}") if found[1].startswith(judging)] == []


def test_the_analysis_words_nothing():
    wording = ("dashboard.wording", "dashboard.units")
    assert [found for found in imports_of("dashboard/analysis") if found[1].startswith(wording)] == []
