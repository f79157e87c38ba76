"""Results that exist and are not in a pull request's report yet, so that it can give no all-clear."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from dashboard.models import PullComparison
from ingest.models import Change, Repository, SeenRun


def unread_workflows(
    repository: Repository, heads: Mapping[int, str | None], rows: Mapping[int, Sequence[PullComparison]]
) -> dict[int, list[str]]:
    """By pull request: those whose run of its head or its base has ended, and is not wholly read and judged."""
    own = {number: [row for row in rows.get(number, ()) if row.head_run.sha == sha] for number, sha in heads.items()}
    shas = {*heads.values(), *(row.head_run.base_sha for found in own.values() for row in found)} - {None, ""}
    wanted = {"state__in": SeenRun.UNREAD, "facts__sha__in": shas, "facts__event__in": ("pull_request", "push")}
    at: dict[str | None, set[str]] = defaultdict(set)
    for facts in repository.seen_runs.filter(**wanted).values_list("facts", flat=True) if repository.tracked else ():
        at[facts["sha"]].add(facts["workflow"])
    unread = {
        number: at[sha]
        | {row.stream.workflow for row in own[number] if row.stream.workflow in at[row.head_run.base_sha]}
        for number, sha in heads.items()
    }
    unjudged = Change.objects.filter(job_name__repository=repository, pull__in=heads, since__isnull=False)
    for number, workflow, job in unjudged.values_list("pull", "job_name__workflow", "job_name__name"):
        unread[number or 0].add(workflow or job)
    return {number: sorted(names) for number, names in unread.items()}
