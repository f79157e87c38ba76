"""Work as people would say it, with a link to what it is about."""

from collections.abc import Sequence
from dataclasses import dataclass

from dashboard.models import Finding
from ingest.models import Stream, Upload, Work
from ingest.models.uploads import UPLOAD_WORK
from ingest.work.leases import MAX_DEATHS

KIND_WORDS = {
    "alert": "Send an alert",
    "analyse": "Judge a job's runs",
    "arrange": "Put runs and jobs in order",
    "expire-pins": "Lift expired pins",
    "find-savings": "Look for savings",
    "github-installation": "Track the repositories given to the App",
    "github-page": "List runs on GitHub",
    "github-plain-page": "Look for runs that GitHub's lists left out",
    "github-poll": "Ask GitHub what is new",
    "github-run": "Read a run from GitHub",
    "github-schedule": "Start the polls of GitHub",
    "pass-merge-queue": "Let the merge queue's commits through",
    "price-savings": "Work out what savings are worth",
    "prune": "Look for old detail to thin",
    "publish": "Update a pull request's comment and check",
    "read-label": "See who accepted a pull request by its label",
    "release": "Release the pull requests that a deleted repository blocked",
    "republish": "Look again at reports that wait for jobs",
    "thin": "Thin a job's old detail",
    UPLOAD_WORK: "Read an upload",
    "weigh": "Give pull requests their verdicts",
}
_SUBJECTS: dict[str, type[Stream | Upload | Finding]] = {
    "analyse": Stream,
    "find-savings": Stream,
    "thin": Stream,
    UPLOAD_WORK: Upload,
    "alert": Finding,
}


@dataclass(frozen=True)
class Task:
    work: Work
    subject: object = ""
    url: str = ""

    @property
    def title(self) -> str:
        return kind_words(self.work.kind)

    @property
    def poisoned(self) -> bool:
        return self.work.deaths >= MAX_DEATHS

    @property
    def files(self) -> list[str]:
        return self.subject.files if isinstance(self.subject, Upload) else []


def kind_words(kind: str) -> str:
    return KIND_WORDS.get(kind, kind)


def describe(rows: Sequence[Work]) -> list[Task]:
    """In a query for each kind of subject."""
    subjects = {
        kind: model._default_manager.in_bulk([int(row.key) for row in rows if row.kind == kind])
        for kind, model in _SUBJECTS.items()
    }
    return [_task(row, subjects[row.kind].get(int(row.key)) if row.kind in subjects else None) for row in rows]


def _task(work: Work, subject: Stream | Upload | Finding | None) -> Task:
    if not (repository := work.repository):
        return Task(work)
    home = repository.get_absolute_url()
    if isinstance(subject, Upload):
        return Task(work, subject, f"/admin/ingest/upload/{subject.pk}/change/")
    if subject:
        return Task(work, subject, f"{home}{'jobs' if isinstance(subject, Stream) else 'findings'}/{subject.pk}/")
    if work.kind == "publish":
        number = work.key.partition("/")[2]
        return Task(work, f"#{number}", f"{home}pulls/{number}/")
    if work.kind == "github-run":
        number = work.key.partition(" ")[2]
        return Task(work, f"run {number}", repository.html_url and f"{repository.html_url}/actions/runs/{number}")
    return Task(work)
