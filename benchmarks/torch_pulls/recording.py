"""Runs every commit and pull request on real torch, in eight minutes of CPU time. Keep the machine busy meanwhile.

Each job starts from the cache of main's latest commit. Temporary files stay, as on a self-hosted runner, so Inductor
precompiles its header only once.
"""

import io
import json
import os
import shutil
import subprocess
import tempfile
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path

from benchmarks.torch_pulls.changes import COMMITS, PULLS, Change
from ingest.formats import JobReader
from ingest.schema.records import JobRecord

REPO = "real/torch"
HERE = Path(__file__).parent
PLUGIN = HERE.parent.parent / "plugin/src"


def record_all(python: Path, output: Path) -> None:
    output.mkdir(parents=True, exist_ok=True)
    pulls = dict(enumerate(PULLS, 1))
    labels = ({"repo": REPO, "pull": at, "label": pull.label, "change": pull.title} for at, pull in pulls.items())
    (output / "labels.jsonl").write_text("".join(json.dumps(label) + "\n" for label in labels))
    with tempfile.TemporaryDirectory() as folder, (output / "history.jsonl").open("w") as history:
        project = Project(Path(folder), python.absolute())
        for pull, change in [*((None, commit) for commit in COMMITS), *pulls.items()]:
            print(json.dumps(project.run(change, pull).to_json()), file=history, flush=True)


class Project:
    def __init__(self, folder: Path, python: Path) -> None:
        self._folder, self._python = folder, python
        self._main, self._checkout = folder / "main", folder / "checkout"
        self._head: str | None = None
        self._runs = 0
        self._start = datetime.now(UTC) - timedelta(days=2)
        (self._main / "cache").mkdir(parents=True)
        for source in (HERE / "project").iterdir():
            shutil.copy(source, self._main / source.stem)

    def run(self, change: Change, pull: int | None) -> JobRecord:
        self._runs += 1
        self._check_out(change)
        record = JobRecord(REPO, f"{self._runs:07x}".ljust(40, "a"), "test", "CI", self._runs, message=change.title)
        record.started, record.conclusion = self._start + timedelta(hours=self._runs), "success"
        record.changed_files = sorted({file for file, _, _ in change.edits}) or ["README.md"]
        record.parents = [self._head] if self._head else []
        self._test(record)
        if pull:
            record.pull, record.branch, record.base_sha, record.base_branch = pull, f"pull-{pull}", self._head, "main"
            shutil.rmtree(self._checkout)
        else:
            record.branch, self._head = "main", record.sha
            shutil.rmtree(self._main)
            self._checkout.rename(self._main)
        return record

    def _check_out(self, change: Change) -> None:
        left_out = shutil.ignore_patterns("__pycache__", *(["cache"] if change.loses_cache else []))
        shutil.copytree(self._main, self._checkout, ignore=left_out)
        for file, old, new in change.edits:
            text = (self._checkout / file).read_text()
            assert old in text, change.title
            (self._checkout / file).write_text(text.replace(old, new))

    def _test(self, record: JobRecord) -> None:
        variables = {"CI": "true", "PYTHONPATH": str(PLUGIN), "TMPDIR": str(self._folder)}
        variables["TORCHINDUCTOR_CACHE_DIR"] = str(self._checkout / "cache")
        start = time.monotonic()
        log = subprocess.check_output([self._python, "-m", "pytest"], cwd=self._checkout, env=os.environ | variables)
        record.seconds = round(time.monotonic() - start, 3)
        reader = JobReader()
        reader.read(io.BytesIO(log), "job.log")
        record.results = reader.results()
