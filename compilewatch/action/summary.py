"""The job summary: the pull request's report, where time can be saved, and how far the history is."""

from dashboard.bot.status import bot_problem
from dashboard.reports import pull_report, to_markdown
from dashboard.reports.text import prose
from dashboard.units import counted
from ingest.github.status import SyncStatus
from ingest.models import Repository


def progress(status: SyncStatus) -> str:
    if status.state == "failed":
        return f"Sync failed. {status.error}"
    return status.carry_on if status.busy else f"The history is up to date: {counted(status.done, 'run')}."


def job_summary(repository: Repository, pull: int | None, status: SyncStatus) -> str:
    notes = [progress(status), bot_problem(repository), *status.warnings]
    parts = [
        to_markdown(pull_report(repository, pull)) if pull else "",
        "### History",
        "\n".join(f"- {prose(note)}" for note in notes if note),
    ]
    return "\n\n".join(filter(None, parts))
