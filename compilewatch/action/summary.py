"""The job summary: the pull request's report, where time can be saved, and how far the history is."""

from collections.abc import Sequence

from dashboard.bot.status import bot_problem
from dashboard.reports import pull_report, to_markdown
from dashboard.reports.text import block, code, folded, prose
from dashboard.savings.listing import Listed, list_savings
from dashboard.savings.wording import worth, written_sums
from dashboard.units import counted
from ingest.github.status import SyncStatus
from ingest.models import Repository

TOP_SAVINGS = 3


def progress(status: SyncStatus) -> str:
    if status.state == "failed":
        return f"Sync failed. {status.error}"
    return status.carry_on if status.busy else f"The history is up to date: {counted(status.done, 'run')}."


def job_summary(repository: Repository, pull: int | None, status: SyncStatus, left: Sequence[int] = ()) -> str:
    """`left` are the pull requests whose news this run did not get to."""
    waiting = f"These wait for the next run: {', '.join(f'#{number}' for number in left)}." if left else ""
    notes = [progress(status), waiting, bot_problem(repository), *status.warnings]
    savings = list_savings(repository, ["open"])[:TOP_SAVINGS]
    parts = [
        to_markdown(pull_report(repository, pull)) if pull else "",
        "### Top savings",
        *(map(_saving, savings) if savings else ["None were found in the runs read so far."]),
        "### History",
        "\n".join(f"- {prose(note)}" for note in notes if note),
    ]
    return "\n\n".join(filter(None, parts))


def _saving(row: Listed) -> str:
    saving = row.saving
    job = f"{code(str(saving.stream))}: " if saving.stream else ""
    sums = map(prose, written_sums(row))
    change = saving.patch or saving.lines
    how = folded("Why, and how", prose(saving.evidence), *sums, prose(saving.advice), change and block(change))
    return f"{job}**{prose(saving.title)}**\n\n{prose(worth(row))}\n\n{how}"
