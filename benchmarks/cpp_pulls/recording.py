"""Builds the main branch's last commits and each pull request, as CI would: from clean, with a kept ccache."""

import hashlib
import json
import os
import subprocess
import tempfile
import time
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path

from benchmarks.cpp_pulls.changes import BASE, EDITS, UNITS, Edit
from benchmarks.harness import COMPILEWATCH
from ingest.formats import read_paths
from ingest.schema.results import Json

COMPILERS = {"gcc": ("gcc", "g++"), "clang": ("clang", "clang++")}
MAIN_COMMITS = 5


def record_all(project: Path, folder: Path) -> None:
    """Writes `history.jsonl`, for `compilewatch load`, and `labels.jsonl`."""
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / "history.jsonl").open("w") as history, (folder / "labels.jsonl").open("w") as labels:
        for toolchain in COMPILERS:
            with tempfile.TemporaryDirectory() as scratch:
                for job, edit in _Checkout(project.resolve(), Path(scratch), toolchain).jobs():
                    print(json.dumps(job), file=history, flush=True)
                    if edit:
                        label = {"repo": job["repo"], "pull": job["pull"], "label": edit.label, "change": edit.name}
                        print(json.dumps(label), file=labels, flush=True)


class _Checkout:
    def __init__(self, project: Path, scratch: Path, toolchain: str) -> None:
        self._scratch, self._folder, self._toolchain = scratch, scratch / "checkout", toolchain
        self._runs, self._first_day = 0, datetime.now(UTC) - timedelta(days=7)
        subprocess.run(["git", "clone", "--quiet", project, self._folder], check=True)

    def jobs(self) -> Iterator[tuple[Json, Edit | None]]:
        commits = self._run("git", "rev-list", "--first-parent", "--reverse", f"-{MAIN_COMMITS}", BASE).split()
        for sha in commits:
            self._run("git", "checkout", "--quiet", sha)
            changed = self._run("git", "diff", "--name-only", f"{sha}^", sha).split()
            yield self._build() | {"sha": sha, "branch": "main", "changed_files": changed}, None
        for number, edit in enumerate(EDITS, 1):
            self._apply(edit)
            pull = {"pull": number, "branch": f"pull-{number}", "base_sha": commits[-1], "message": edit.name}
            pull["sha"] = hashlib.sha1(edit.name.encode()).hexdigest()
            pull["changed_files"] = sorted({*edit.appended, *edit.removed})
            yield self._build(edit) | pull, edit
            self._run("git", "checkout", "--quiet", ".")
            self._run("git", "clean", "--quiet", "--force")

    def _apply(self, edit: Edit) -> None:
        for name, text in edit.removed.items():
            (self._folder / name).write_text((self._folder / name).read_text().replace(text, ""))
        for name, text in edit.appended.items():
            path = self._folder / name
            old = path.read_text() if path.exists() else ""
            end = old.rfind("#endif") if name.endswith(".h") and old else len(old)
            path.write_text(f"{old[:end]}\n{text}\n{old[end:]}")

    def _build(self, edit: Edit | None = None) -> Json:
        (c, cxx), build, output = COMPILERS[self._toolchain], self._scratch / "build", self._scratch / "record.json"
        settings = [f"CMAKE_C_COMPILER={c}", f"CMAKE_CXX_COMPILER={cxx}", "CMAKE_CXX_COMPILER_LAUNCHER=ccache"]
        settings += ["CMAKE_CXX_FLAGS=-O2", "LEVELDB_BUILD_TESTS=OFF", "LEVELDB_BUILD_BENCHMARKS=OFF"]
        self._run("cmake", "-B", build, "-G", "Ninja", *(f"-D{setting}" for setting in settings))
        self._run("ninja", "-C", build, "-t", "clean")
        added = (name for name in edit.appended if name.endswith(".cc")) if edit else ()
        objects = {f"CMakeFiles/leveldb.dir/{name}.o" for name in (*(f"{unit}.cc" for unit in UNITS), *added)}
        evicted = ["env", "CCACHE_RECACHE=1"] if edit and edit.evicts_the_cache else []
        started = time.monotonic()
        self._run(*evicted, *COMPILEWATCH, "record", "--output", output, "ninja", "-j3", "-C", build, *sorted(objects))
        self._runs += 1
        results = read_paths([output])
        return results.to_json() | {
            "repo": f"real/leveldb-{self._toolchain}",
            "workflow": "CI",
            "job": "build",
            "run": self._runs,
            "started": (self._first_day + timedelta(hours=self._runs)).isoformat(),
            "seconds": round(time.monotonic() - started, 3),
            "conclusion": "success",
            "formats": sorted(results.formats),
        }

    def _run(self, *command: str | Path) -> str:
        environment = os.environ | {"CCACHE_DIR": str(self._scratch / "ccache")}
        done = subprocess.run(command, cwd=self._folder, env=environment, capture_output=True, text=True)
        if done.returncode:
            raise RuntimeError(done.stdout + done.stderr)
        return done.stdout
