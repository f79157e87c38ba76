"""The history between runs: a backup, kept as an artifact. A cache will not do, since `workflow_run` may only read it.

Any run can upload an artifact of that name, a fork's too. So one is believed only if this very workflow made it,
from the default branch.
"""

import zipfile
from collections.abc import Callable
from contextlib import suppress
from itertools import islice
from typing import BinaryIO, cast
from urllib.parse import quote

from compilewatch import backups
from ingest.errors import InputError
from ingest.github.api.client import Client
from ingest.github.api.downloads import download
from ingest.github.api.errors import UNANSWERED, NotFoundError
from ingest.github.api.payloads import RUN_QUERY, RunFacts
from ingest.schema.results import Json

ARTIFACT, FILE = "compilewatch-history", "compilewatch.backup"
TRUSTED_EVENTS = ("workflow_run", "schedule", "workflow_dispatch")  # No stranger's workflow file runs on these.
MAX_LISTED, MAX_TRIED = 300, 10
SPARE_COPIES = 1  # beside the one restored: a re-run of the action removes what it saved before
DELETED_AT_ONCE = 5


class KeptHistory:
    def __init__(self, github: Client, run_id: int) -> None:
        self._github = github
        self._own = github.get(f"actions/runs/{run_id}", **RUN_QUERY)
        self._default_branch = github.get("")["default_branch"]
        self.workflow_file = RunFacts.of(self._own).file
        self._saved_by: int | None = None
        if self._own["event"] not in TRUSTED_EVENTS:
            raise InputError(f"the action must run on one of {', '.join(TRUSTED_EVENTS)}.")

    def restore(self, note: Callable[[str], None]) -> None:
        """Raises if GitHub fails, since carrying on would bury a good history under an empty one."""
        copies = self._copies()
        for position, copy in enumerate(copies[:MAX_TRIED]):
            try:
                if self._is_ours(copy):
                    self._read(copy)
                    self._saved_by = copy["workflow_run"]["id"]
                    note(f"Restored the history that run {copy['workflow_run']['id']} saved.")
                    self._delete(copies[position + 1 + SPARE_COPIES :][:DELETED_AT_ONCE])
                    return
            except (InputError, NotFoundError, zipfile.BadZipFile, KeyError) as error:
                note(f"warning: the history in artifact {copy['id']} cannot be used: {error}")
        note("No saved history was found. It is built anew from GitHub's runs.")

    def missed_a_turn(self) -> bool:
        """Whether a run of the action was cancelled since the history was saved, as `concurrency` does to most."""
        with suppress(*UNANSWERED):
            page = next(self._github.pages(f"actions/workflows/{self._own['workflow_id']}/runs", RUN_QUERY))
            cancelled = [run["id"] for run in page.body["workflow_runs"] if run["conclusion"] == "cancelled"]
            return self._saved_by is not None and max(cancelled, default=0) > self._saved_by
        return False

    def _copies(self) -> list[Json]:
        """Newest first, without those whose listing alone rules them out."""
        listed = islice(self._github.items("actions/artifacts", "artifacts", name=ARTIFACT), MAX_LISTED)
        likely = [
            copy
            for copy in listed
            if not copy["expired"]
            and (run := copy.get("workflow_run"))
            and run.get("head_repository_id") == self._own["repository"]["id"]
        ]
        return sorted(likely, key=lambda copy: (copy["created_at"], copy["id"]), reverse=True)

    def _is_ours(self, copy: Json) -> bool:
        run = self._github.get(f"actions/runs/{copy['workflow_run']['id']}", **RUN_QUERY)
        if run["event"] not in TRUSTED_EVENTS or run["workflow_id"] != self._own["workflow_id"]:
            return False
        # Only a run by hand can be off the default branch. GitHub redirects a branch's former name.
        if run["event"] != "workflow_dispatch" or run["head_branch"] == self._default_branch:
            return True
        return bool(self._github.get(f"branches/{quote(run['head_branch'])}")["name"] == self._default_branch)

    def _read(self, copy: Json) -> None:
        with (
            download(self._github, f"actions/artifacts/{copy['id']}/zip") as file,
            zipfile.ZipFile(file) as archive,
            archive.open(FILE) as backup,
        ):
            backups.restore(cast(BinaryIO, backup))

    def _delete(self, copies: list[Json]) -> None:
        """Without `actions: write`, they stay until they expire."""
        with suppress(*UNANSWERED):
            for copy in filter(self._is_ours, copies):
                self._github.delete(f"actions/artifacts/{copy['id']}")
