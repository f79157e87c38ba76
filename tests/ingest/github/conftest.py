import io
import json

import pytest
from django.core.management import call_command

from ingest.github.api import transport
from tests.support.builders import REPO


@pytest.fixture(autouse=True)
def _no_pauses(monkeypatch):
    monkeypatch.setattr(transport, "QUICK_RETRY_SECONDS", (0, 0))
    monkeypatch.setattr("ingest.work.attempts.MAX_DELAY_SECONDS", 0)


@pytest.fixture
def repo(db, github):
    return github.add_repo(REPO)


@pytest.fixture
def sync(command):
    """Syncs in this process, and returns the exported jobs. `sync.stderr` is what it last said."""

    def run(*options, name=REPO):
        call_command("sync", name, *map(str, options), stderr=(stderr := io.StringIO()))
        run.stderr = stderr.getvalue()
        return [json.loads(line) for line in command("export", name).splitlines()]

    return run
