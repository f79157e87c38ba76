"""`python -m tests.releases.record N` keeps what this version stores as format N. Never record over a released one."""

import gzip
import json
import sqlite3
import sys
import tempfile
from contextlib import closing
from pathlib import Path

from tests.support.product import Product

TRIAGE_AND_USERS = """
from allauth.socialaccount.models import SocialAccount
from django.contrib.auth.models import Group, User
from dashboard.models.findings import Decision
from dashboard.models import Finding, Preferences
from ingest.models import Installation, Repository, WorkflowSource

repository, group = Repository.objects.get(), Group.objects.create(name="maintainers")
user = User.objects.create_user("maintainer", password="release-fixture")
user.groups.add(group)
repository.groups.add(group)
Preferences.objects.create(repository=repository, gating=True, min_percent=12)
Finding.objects.get(pull=None, type="regression").record(Decision("accepted", "a larger model", user.username))
SocialAccount.objects.create(user=user, provider="github", uid="42", extra_data={"login": "maintainer"})
Installation.objects.create(id=55, account="acme", allowed=True)
path = ".github/workflows/ci.yml"
source = WorkflowSource.objects.create(repository=repository, digest="0" * 64, path=path, texts={path: "on: push"})
repository.runs.update(workflow_source=source)
"""


def history():
    from ingest.schema.include_graph import IncludeGraph
    from tests.support.builders import TESTS, job, pull_job, sha, slowed

    sizes, reads = {"src/a.cpp": 300, "src/a.h": 700}, {"src/a.cpp.o": ["src/a.cpp", "src/a.h"]}
    graph = IncludeGraph.of(sizes, {"src/a.cpp": {"src/a.h": 1}}, reads).to_json()
    work = {"included_bytes": 1000, "cpu_seconds": 3.25, "compiler": "gcc 12.2.0", "flags": "-O2"}
    jobs = [job(index, slowed(1.5, 2) if index >= 12 else TESTS, parents=[sha(index - 1)]) for index in range(20)]
    for record in (jobs := [*jobs, pull_job(7, 19, slowed(1.5, 2, 5))]):
        for row in record["measurements"]:
            row |= {"compile_seconds": round(row["seconds"] - 1, 3), "cache_hits": 2, "cache_misses": 0}
        record["measurements"][0] |= {"graph_breaks": 1, "break_reasons": [{"reason": "é", "file": "a.py", "line": 3}]}
        record["measurements"] += [
            {"kind": "unit", "name": "src/a.cpp.o", "seconds": 3.5, "start": 0.25, **work},
            {"kind": "model", "name": "vit", "params": {"dtype": "float32"}, "outcome": "timeout"},
        ]
        record["caches"] = [{"tool": "actions/cache", "state": "hit", "key": "inductor-1", "bytes": 1024}]
        record["include_graph"] = graph
        record["environment"] = {"torch": "2.13.0"}
    return jobs


def record(folder, product):
    product.load(history())
    product.run("shell", "-c", TRIAGE_AND_USERS)
    product.run("pin", "acme/app", history()[5]["sha"], "--note", "release 1.0")
    facts = {
        "token": product.run("token", "acme/app").stdout.strip(),
        "findings": product.json("findings", "acme/app"),
        "report": product.json("report", "acme/app", "--pull", 7),
    }
    folder.mkdir()
    (folder / "expected.json").write_text(json.dumps(facts, indent=1) + "\n")
    (folder / "export.jsonl.gz").write_bytes(gzip.compress(product.run("export", "acme/app").stdout.encode()))
    product.run("backup", folder / "backup")
    with closing(sqlite3.connect(product.folder / "home/compilewatch.sqlite3")) as database:
        database.execute("VACUUM INTO ?", [str(copy := product.folder / "copy.sqlite3")])
    (folder / "compilewatch.sqlite3.gz").write_bytes(gzip.compress(copy.read_bytes()))


if __name__ == "__main__":
    import os

    import django

    os.environ["DJANGO_SETTINGS_MODULE"] = "tests.settings"
    django.setup()
    with tempfile.TemporaryDirectory() as scratch:
        record(Path(__file__).parent.absolute() / f"format-{int(sys.argv[1])}", Product(Path(scratch)))
