"""The permissions that the bot turned out to lack, and how to grant them."""

from collections.abc import Iterator
from contextlib import contextmanager

from dashboard.bot.scheduling import is_on, refresh_all
from dashboard.models import MissingPermission
from ingest.github.api import credentials
from ingest.github.api.errors import MissingPermissionError
from ingest.models import Repository

COMMENTS, CHECKS, STATUSES = "Pull requests", "Checks", "Commit statuses"
_LOST = {COMMENTS: "comment", CHECKS: "write its check run", STATUSES: "set its commit status"}


def bot_problem(repository: Repository) -> str | None:
    """Plain text for the repository's page: what the bot cannot do, and the fix. None when all is well."""
    missing = list(MissingPermission.objects.filter(repository=repository).order_by("name"))
    if not missing or not is_on(repository):
        return None
    return _explain(repository, missing)


@contextmanager
def needing(permission: str, repository: Repository) -> Iterator[None]:
    """Records a refusal for want of this permission, and adds the fix to the error."""
    try:
        yield
    except MissingPermissionError as error:
        row, _ = MissingPermission.objects.get_or_create(repository=repository, name=permission)
        raise MissingPermissionError(f"{error} {_explain(repository, [row])}") from None


def note_granted(permission: str, repository: Repository) -> None:
    """What was refused meanwhile is written now. Other credentials' problems are moot."""
    names = [COMMENTS] if permission == COMMENTS else [CHECKS, STATUSES]
    if MissingPermission.objects.filter(repository=repository, name__in=names).delete()[0]:
        refresh_all(repository)


def _explain(repository: Repository, missing: list[MissingPermission]) -> str:
    wanted = " and ".join(f'"{row.name}: Read and write"' for row in missing)
    if credentials.is_app():
        fix = f"Grant the GitHub App {wanted} in its settings, and have the installation's owner accept that."
    else:
        fix = f"Give GITHUB_TOKEN {wanted} on this repository (a classic token needs the repo scope)."
    lost = " or ".join(_LOST[row.name] for row in missing)
    return f"The bot cannot {lost}. {fix} The bot keeps trying."
