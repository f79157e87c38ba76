"""The runs, commits and pull requests that can be compared: finding one by what people call it, and listing them."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from django.db.models import Q, QuerySet

from ingest.models import Repository, Role, Run
from ingest.models.runs import NEWEST_FIRST

OFFERED_RUNS = 60
SIDE_RUNS = 100  # a commit that stands still gathers a run every night
SEARCHED_COMMITS = 200

_RUN = re.compile(r"run-[0-9]{1,18}")
_PULL = re.compile(r"(?:pull-|#)([0-9]{1,18})")
_SHA = re.compile(r"[0-9a-f]{7,64}")


@dataclass
class Side:
    """One side of a comparison. Its runs are newest first."""

    ref: str
    label: str
    runs: list[Run]

    @property
    def run(self) -> Run:
        return self.runs[0]


@dataclass(frozen=True)
class Choice:
    ref: str
    label: str


def run_ref(run: Run) -> str:
    return f"run-{run.pk}"


def find_side(repository: Repository, ref: str) -> Side | None:
    """`ref` is `run-ID`, `pull-N`, a commit's sha or a branch. A commit stands for the latest run of each workflow."""
    runs = repository.runs.order_by(*NEWEST_FIRST)
    if _RUN.fullmatch(ref):
        run = runs.filter(pk=int(ref.removeprefix("run-"))).first()
        return Side(run_ref(run), str(run), [run]) if run else None
    if pull := _PULL.fullmatch(ref):
        return _latest_commit(runs.filter(pull=int(pull[1])), f"pull-{pull[1]}", f"#{pull[1]} at ")
    commit = _SHA.fullmatch(ref.lower()) and _latest_commit(runs.filter(sha__startswith=ref.lower()), "", "Commit ")
    return commit or _latest_commit(runs.filter(branch=ref, role=Role.HISTORY), ref, f"{ref} at ")


def run_before(run: Run) -> Run | None:
    """The run of the same workflow that this one is best compared with: its base's, or the one before it."""
    repository = run.repository
    history = repository.runs.filter(workflow=run.workflow, role=Role.HISTORY).exclude(key=run.key)
    history = history.order_by(*NEWEST_FIRST)
    if run.pull and (base := history.filter(sha=run.base_sha).first()):
        return base
    earlier = history.filter(Q(position__lt=run.position) | Q(position=run.position, number__lt=run.number or 0))
    own = run.base_branch if run.pull else run.branch
    return earlier.filter(branch=own).first() or earlier.filter(branch=repository.default_branch).first()


def side_before(side: Side) -> Side | None:
    earlier = run_before(side.run)
    if not earlier:
        return None
    whole_commit = not _RUN.fullmatch(side.ref) and earlier.sha != side.run.sha
    return find_side(side.run.repository, earlier.sha if whole_commit else run_ref(earlier))


def with_messages(repository: Repository, runs: Iterable[Run]) -> list[Run]:
    """For showing: each gets its commit's message, wherever that is known from."""
    runs = list(runs)
    known = repository.commits.filter(sha__in={run.sha for run in runs}).exclude(message="")
    messages = {run.sha: run.message for run in runs if run.message} | dict(known.values_list("sha", "message"))
    for run in runs:
        run.message = messages.get(run.sha, "")
    return runs


def search_runs(repository: Repository, text: str) -> QuerySet[Run]:
    """Newest first, by commit, message, branch, workflow, run number, or pull request number or title."""
    runs = repository.runs.defer("skipped", "warnings").order_by(*NEWEST_FIRST)
    if not text:
        return runs
    commits = repository.commits.filter(message__icontains=text).order_by("-pk").values("sha")[:SEARCHED_COMMITS]
    pulls = repository.pulls.filter(title__icontains=text).values("number")
    wanted = Q(sha__istartswith=text) | Q(sha__in=commits) | Q(message__icontains=text) | Q(pull__in=pulls)
    wanted |= Q(branch__icontains=text) | Q(workflow__icontains=text)
    if number := re.fullmatch(r"(#?)([0-9]{1,18})", text):
        wanted = Q(pull=number[2]) if number[1] else wanted | Q(pull=number[2]) | Q(number=number[2])
    return runs.filter(wanted)


def offer(repository: Repository, text: str) -> dict[str, list[Choice]]:
    """The newest choices that match `text`, in groups."""
    found = search_runs(repository, text)
    runs = with_messages(repository, found.filter(pull=None)[:OFFERED_RUNS])
    pulled = list(found.exclude(pull=None)[:OFFERED_RUNS])
    titles = dict(repository.pulls.filter(number__in={run.pull for run in pulled}).values_list("number", "title"))

    def choice(ref: str, run: Run, *words: str | None) -> Choice:
        return Choice(ref, " · ".join(filter(None, [*words, f"{run.started.day} {run.started:%b, %H:%M}"])))

    commits = [choice(run.sha, run, run.sha[:7], run.branch, run.message) for run in runs]
    pulls = [choice(f"pull-{run.pull}", run, f"#{run.pull}", titles.get(run.pull or 0, run.branch)) for run in pulled]
    singles = [
        choice(run_ref(run), run, str(run), f"#{run.pull}" if run.pull else run.branch, run.event)
        for run in sorted(runs + pulled, key=lambda run: run.started, reverse=True)
    ]
    groups = {"Commits": _distinct(commits), "Pull requests": _distinct(pulls), "Runs": singles}
    return {name: choices for name, choices in groups.items() if choices}


def _distinct(choices: list[Choice]) -> list[Choice]:
    first: dict[str, Choice] = {}
    for choice in choices:
        first.setdefault(choice.ref, choice)
    return list(first.values())


def _latest_commit(runs: QuerySet[Run], ref: str, prefix: str) -> Side | None:
    newest = runs.first()
    if not newest:
        return None
    latest: dict[str, Run] = {}
    # A run on demand may build something else, so it stands in only where there is no other.
    for run in sorted(runs.filter(sha=newest.sha)[:SIDE_RUNS], key=lambda run: run.role == Role.OTHER):
        latest.setdefault(run.workflow, run)
    return Side(ref or newest.sha, prefix + newest.sha[:7], list(latest.values()))
