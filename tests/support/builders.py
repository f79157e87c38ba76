"""Small histories for tests, stored and analysed by the real code."""

import hashlib
import io
import json
import random
from datetime import UTC, datetime, timedelta
from xml.sax.saxutils import quoteattr

from dashboard.findings.triage import decide
from ingest.schema.history_file import load_history
from ingest.work import settle

REPO = "acme/app"
TESTS = {f"tests/test_app.py::test_{index:02}": 20.0 + 2 * index for index in range(12)}
START = datetime.now(UTC).replace(microsecond=0) - timedelta(days=10)


def sha(label):
    return hashlib.sha1(str(label).encode()).hexdigest()


def job(index, seconds=TESTS, name="test", noise=0.01, **more):
    """The job of the `index`th commit on main, as `load` takes it."""
    rng = random.Random(f"{index} {name}")
    rows = [
        {"kind": "test", "name": key, "outcome": "passed", "seconds": round(value * rng.gauss(1, noise), 3)}
        for key, value in seconds.items()
    ]
    return {
        "repo": REPO,
        "workflow": "CI",
        "run": index + 1,
        "sha": sha(index),
        "started": (START + timedelta(minutes=30 * index)).isoformat(),
        "job": name,
        "seconds": round(sum(row["seconds"] for row in rows)) + 30,
        "conclusion": "success",
        "measurements": rows,
    } | more


def pull_job(number, base, seconds=TESTS, name="test", push=0, **more):
    """A job of a pull request's `push`th commit, built on the `base`th commit of main."""
    where = {
        "event": "pull_request",
        "pull": number,
        "branch": f"topic-{number}",
        "run": 100_000 + 100 * number + push,
        "sha": sha(f"pull {number} {push}"),
        "base_sha": sha(base),
        "started": (START + timedelta(minutes=30 * base + 10 + push)).isoformat(),
    }
    return job(1000 * number + push, seconds, name, **where | more)


def slowed(factor, *positions, seconds=TESTS):
    """`seconds`, with the tests at these positions (or all) multiplied."""
    return {
        name: value * (factor if index in positions or not positions else 1)
        for index, (name, value) in enumerate(seconds.items())
    }


def load(jobs, *, private=False):
    """Stores and analyses jobs in this process, and returns their (first) repository."""
    repositories = list(load_history(io.BytesIO("".join(json.dumps(record) + "\n" for record in jobs).encode())))
    for repository in repositories:
        repository.private = private
        repository.save(update_fields=["private"])
        settle(repository)
    return repositories[0]


def triage(finding, decision, note=""):
    decide(finding.repository, [finding.pk], decision, "maintainer", note)


def junit(seconds):
    cases = "".join(
        f'<testcase classname="tests.test_app" name={quoteattr(name.rpartition(".py::")[2])} time="{value}"/>'
        for name, value in seconds.items()
    )
    return f'<?xml version="1.0" encoding="utf-8"?><testsuite name="pytest">{cases}</testsuite>'
