"""One job's log and artifacts, from download to results. Nothing here touches the database."""

import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import BinaryIO

from django.utils import timezone

from ingest.errors import LimitError
from ingest.formats import JobReader
from ingest.github.api.client import Client
from ingest.github.api.downloads import check_size, download
from ingest.github.api.errors import CredentialsError, MissingPermissionError, NotFoundError, RejectedError
from ingest.github.api.payloads import Artifact, ListedJob
from ingest.schema.results import Results
from ingest.work import PassingError, Postponed

LOG = "job log"
NOT_READ_YET = "is not read yet, nor are the artifacts: the backfill stores the times of other runs first"
LOG_LAG = timedelta(minutes=2)  # a log can reach storage after its job has ended

logger = logging.getLogger(__name__)

# Reading holds the interpreter's lock, so more threads would only hold more large reports in memory.
reading_slots = threading.BoundedSemaphore(2)


class JobInputs:
    """An input that is gone or damaged leaves a warning. One that may yet be had also leaves a fault."""

    def __init__(self, github: Client, job: ListedJob) -> None:
        self.job = job
        self.has_log = False
        self.lacks_something = False
        self.uploads: list[tuple[str, int | None]] = []
        self.test_merge: tuple[str, str] | None = None
        self.artifact_ids: list[int] = []
        self.faults: list[Exception] = []
        self._github, self._reader = github, JobReader()
        self._files: list[tuple[str, BinaryIO]] = []

    def read_log(self) -> None:
        with self._costing_only(LOG), self._download_log() as file, reading_slots:
            self.has_log = True
            self._reader.read(file, LOG)
            found = self._reader.results()
            self.uploads, self.test_merge = found.uploaded_artifacts, found.test_merge

    def fetch(self, artifact: Artifact) -> None:
        with self._costing_only(artifact.name):
            if artifact.expired:
                raise NotFoundError
            check_size(artifact.size_bytes)
            self._files.append((artifact.name, download(self._github, f"actions/artifacts/{artifact.id}/zip")))

    def warn(self, name: str, cause: str) -> None:
        self._reader.warn(name, cause)

    def miss(self, name: str, cause: str) -> None:
        self.lacks_something = True
        self.warn(name, cause)

    def results(self) -> Results:
        """Call it once, holding one of `reading_slots`."""
        for name, file in self._files:
            with self._costing_only(name), file:
                self._reader.read(file, name)
        steps = [step.measurement() for step in self.job.steps]
        results, self._reader = self._reader.results(self.job.name, steps), JobReader()
        # Most logs hold no timings, and that is no fault.
        results.warnings = [warning for warning in results.warnings if not warning.startswith(f"{LOG}: skipped: ")]
        return results

    def close(self) -> None:
        for _, file in self._files:
            file.close()

    def _download_log(self) -> BinaryIO:
        try:
            return download(self._github, f"actions/jobs/{self.job.id}/logs")
        except NotFoundError:
            if self.job.ended and abs(timezone.now() - self.job.ended) < LOG_LAG:
                raise PassingError("GitHub does not have it yet.") from None
            raise

    @contextmanager
    def _costing_only(self, name: str) -> Iterator[None]:
        try:
            yield
        except (NotFoundError, RejectedError):
            self.miss(name, "has expired, or is no longer on GitHub")
        except LimitError as error:
            self.miss(name, str(error))
        except (PassingError, MissingPermissionError) as error:
            self.miss(name, f"could not be downloaded. {error}")
            self.faults.append(type(error)(f"{name} of {self.job.name} could not be downloaded. {error}"))
        except (Postponed, CredentialsError, OSError):
            raise
        except Exception as error:
            logger.exception("Reading %s of job %s failed", name, self.job.id)
            self.miss(name, f"crashed its reader ({type(error).__name__})")
            self.faults.append(RuntimeError(f"{name} of {self.job.name} crashed its reader: {error!r}"))
