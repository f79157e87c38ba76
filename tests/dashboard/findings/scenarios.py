"""Histories as `load` takes them, and the commands that a maintainer reads the results with."""

import hashlib
import io
import json
import random
import tempfile
from datetime import timedelta
from pathlib import Path

from django.core.management import call_command
from django.utils import timezone

REPO = "acme/app"
TESTS = {f"tests/test_app.py::test_{index:02}": 20.0 + 2 * index for index in range(20)}
START = timezone.now().replace(microsecond=0) - timedelta(days=20)


def sha(label):
    return hashlib.sha1(str(label).encode()).hexdigest()


def rows(seconds, seed, speed=1.0, kind="test"):
    rng = random.Random(str(seed))
    speed *= rng.uniform(0.97, 1.03)
    noisy = {name: round(value * speed * rng.uniform(0.98, 1.02), 3) for name, value in seconds.items()}
    return [{"kind": kind, "name": name, "outcome": "passed", "seconds": value} for name, value in noisy.items()]


def job(index, seconds=TESTS, name="test", speed=1.0, each=None, **fields):
    """Main's job at commit `index`. `each` adds fields to the measurements that it names."""
    measured = [row | (each or {}).get(row["name"], {}) for row in rows(seconds, (index, name), speed)]
    return {
        "repo": REPO,
        "workflow": "CI",
        "run": index + 1,
        "event": "push",
        "branch": "main",
        "sha": sha(index),
        "started": (START + timedelta(hours=index)).isoformat(),
        "job": name,
        "conclusion": "success",
        "seconds": round(sum(row["seconds"] for row in measured)) + 30,
        "measurements": measured,
    } | fields


def build(index, seconds, cores=8, **fields):
    """Units start in the order given, each on the first free core; then comes one link."""
    units, free = rows(seconds, index, kind="unit"), [0.0] * cores
    for unit in units:
        core = free.index(min(free))
        unit["start"] = round(free[core], 3)
        free[core] += unit["seconds"]
    link = {"kind": "unit", "name": "lib/libapp.so", "seconds": 15.0, "start": round(max(free), 3)}
    return job(index, {}, "build", measurements=[*units, link], **fields) | {"seconds": round(max(free)) + 45}


def on_pull(number, base):
    """The fields that make a job a pull request's, built on main's commit `base`."""
    where = {"event": "pull_request", "branch": f"topic{number}", "pull": number, "base_sha": sha(base)}
    return where | {"run": 9000 + number, "sha": sha(f"pull {number}")}


def scaled(factor, names=TESTS):
    return {name: seconds * (factor if name in names else 1) for name, seconds in TESTS.items()}


def command(*arguments):
    output = io.StringIO()
    call_command(*map(str, arguments), stdout=output, stderr=io.StringIO())
    return output.getvalue()


def load(jobs):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "history.jsonl")
        path.write_text("".join(json.dumps(job) + "\n" for job in jobs))
        command("load", path)


def findings(pull=None):
    """On branches, or on one pull request; oldest first."""
    return [found for found in json.loads(command("findings", REPO, "--json"))[::-1] if found["pull"] == pull]


def outline(pull=None):
    """Each finding's type, first commit and state."""
    return [(found["type"], found["run"] - 1, found["state"]) for found in findings(pull)]


def report(pull):
    return json.loads(command("report", REPO, "--pull", pull, "--json"))
