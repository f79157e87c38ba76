"""Each read, with what sync loses without it."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import timedelta
from typing import Literal
from urllib.parse import quote

from django.utils import timezone

from ingest.errors import InputError, ServiceError
from ingest.formats import JobReader
from ingest.github.api import credentials
from ingest.github.api.client import Client
from ingest.github.api.downloads import download
from ingest.github.api.errors import MissingPermissionError, NotFoundError
from ingest.github.api.payloads import RUN_QUERY, Artifact, ListedJob, created_at, has_no_jobs, stamp, title
from ingest.github.discover.caches import DEFAULT_LIMIT_GB
from ingest.github.discover.commits import WITHOUT_ANCESTRY
from ingest.github.discover.identity import read_by_name
from ingest.github.doctor.cost import ProbedRuns
from ingest.github.runs.filters import Filters
from ingest.models import SyncFilters
from ingest.schema.results import Json
from ingest.work import Postponed

State = Literal["works", "limited", "fails", "untried"]

SAMPLED_WORKFLOWS = 5


@dataclass(frozen=True)
class Result:
    read: str
    state: State  # sync goes on without what is `limited`
    found: str
    fix: str = ""


class _UntriedError(Exception):
    """There is nothing to try this read on."""


class Examination:
    """The reads build on each other: a run gives a job, and a job a log."""

    def __init__(self, github: Client, days: int) -> None:
        self._github = github
        self.sample = ProbedRuns(timezone.now() - timedelta(days=days))
        self._branch = ""
        self._run: Json = {}
        self._jobs: list[ListedJob] = []
        self._artifacts: list[Artifact] = []
        self._commits: list[Json] = []
        self._pulls: list[Json] = []

    def results(self) -> Iterator[Result]:
        yield (first := _try("Repository", "Metadata", "", self._repository))
        if first.state != "works":
            return
        reads: list[tuple[str, str, str, Callable[[], str]]] = [
            ("Runs", "Actions", "", self._runs),
            ("Runs by date", "Actions", "", self._runs_by_date),
            ("Jobs", "Actions", "", self._list_jobs),
            ("Workflow", "Actions", "Runs with titles of their own are not joined.", self._workflow),
            ("A job's log", "Actions", "Only job and step times are stored.", self._log),
            ("Artifacts", "Actions", "", self._list_artifacts),
            ("An artifact", "Actions", "Test reports and build logs are not read.", self._artifact),
            ("Pull requests", "Pull requests", "Their runs are stored, but not judged.", self._list_pulls),
            ("A pull's files", "Pull requests", "Large pull requests have no changed files.", self._pull_files),
            ("Commits", "Contents", WITHOUT_ANCESTRY, self._list_commits),
            ("Changed files", "Contents", "Causes cannot name files.", self._compare),
            ("Caches", "Actions", "Evicted cache entries go unnoticed.", self._caches),
            ("Cache limit", "", f"The default of {DEFAULT_LIMIT_GB} GB is assumed.", self._cache_limit),
        ]
        for read in reads:
            yield _try(*read)

    def _repository(self) -> str:
        found = read_by_name(self._github).body
        self._github.repository.github_id, self._branch = found["id"], found["default_branch"]
        return f"{found['full_name']} is {'private' if found['private'] else 'public'}; default branch {self._branch}"

    def _runs(self) -> str:
        page = next(self._github.pages("actions/runs", RUN_QUERY)).body
        self.sample.latest = page["workflow_runs"]
        return f"{page['total_count']:,} on GitHub"

    def _runs_by_date(self) -> str:
        query = {"created": f">={stamp(self.sample.since)}", **RUN_QUERY}
        page = next(self._github.pages("actions/runs", query)).body
        self.sample.counted = page["total_count"]
        listed = {run["id"] for run in page["workflow_runs"]}
        newest = [run["id"] for run in self.sample.latest[: len(listed) or 1] if created_at(run) >= self.sample.since]
        lag = "" if listed.issuperset(newest) else "; this list lags, so sync takes the rest from the plain one"
        return f"{page['total_count']:,} since {self.sample.since:%d %b}{lag}"

    def _list_jobs(self) -> str:
        """Of one run each of the busiest workflows, for the cost of a backfill."""
        ran = [run for run in self.sample.latest if run["status"] == "completed" and not has_no_jobs(run)]
        for run in self.sample.representatives(ran)[:SAMPLED_WORKFLOWS]:
            listed = map(ListedJob.of, self._github.items(f"actions/runs/{run['id']}/jobs", "jobs", filter="all"))
            jobs = [job for job in listed if job.is_job and job.ran and job.conclusion != "skipped"]
            self.sample.jobs[run["workflow_id"]] = len(jobs)
            if len(jobs) > len(self._jobs):
                self._run, self._jobs = run, jobs
        return f"{len(self._jobs):,} in run {self._some_run()}"

    def _some_run(self) -> int:
        if not self._run:
            raise _UntriedError("no finished run with jobs was listed")
        return int(self._run["id"])

    def _workflow(self) -> str:
        self._some_run()
        return title(self._github.get(f"actions/workflows/{self._run['workflow_id']}")["name"])

    def _log(self) -> str:
        self._some_run()
        job = max(self._jobs, key=lambda job: job.ended - job.started if job.ended and job.started else timedelta())
        return self._download(f"actions/jobs/{job.id}/logs", job.name)

    def _list_artifacts(self) -> str:
        listed = map(Artifact.of, self._github.items(f"actions/runs/{self._some_run()}/artifacts", "artifacts"))
        filters = Filters(SyncFilters())
        self._artifacts = [item for item in listed if not item.expired and not filters.reason_to_skip(item)]
        self.sample.artifacts_per_job = len(self._artifacts) / len(self._jobs)
        return f"{len(self._artifacts):,} that the default filter reads"

    def _artifact(self) -> str:
        if not self._artifacts:
            raise _UntriedError("that run has none")
        smallest = min(self._artifacts, key=lambda artifact: artifact.size_bytes)
        return self._download(f"actions/artifacts/{smallest.id}/zip", smallest.name)

    def _download(self, path: str, name: str) -> str:
        reader = JobReader()
        try:
            with download(self._github, path) as file:
                reader.read(file, name)
        except NotFoundError:
            raise _UntriedError(f"that of {name} has expired") from None
        found = reader.results()
        return f"{name}: measurements {len(found.measurements):,}, caches {len(found.caches):,}"

    def _list_pulls(self) -> str:
        self._pulls = self._github.get("pulls", state="all", sort="updated", direction="desc", per_page=1)
        return f"the latest is #{self._pulls[0]['number']}" if self._pulls else "there are none"

    def _pull_files(self) -> str:
        if not self._pulls:
            raise _UntriedError("no pull request was listed")
        self._github.get(f"pulls/{self._pulls[0]['number']}/files", per_page=1)
        return f"those of #{self._pulls[0]['number']} can be listed"

    def _list_commits(self) -> str:
        self._commits = self._github.get("commits", sha=self._branch, per_page=1)
        return f"{self._branch} is at {self._commits[0]['sha'][:7]}" if self._commits else "there are none"

    def _compare(self) -> str:
        if not self._commits or not self._commits[0]["parents"]:
            raise _UntriedError("no two commits were listed")
        found = self._github.get(f"compare/{self._commits[0]['parents'][0]['sha']}...{quote(self._branch)}", per_page=1)
        return f"{len(found.get('files', [])):,} in the latest commit"

    def _caches(self) -> str:
        return f"{self._github.get('actions/caches', per_page=1)['total_count']:,} entries"

    def _cache_limit(self) -> str:
        return f"{self._github.get('actions/cache/storage-limit').get('max_cache_size_gb') or DEFAULT_LIMIT_GB} GB"


def _try(read: str, permission: str, loss: str, probe: Callable[[], str]) -> Result:
    """A read that names no loss is one that sync cannot do without."""
    try:
        return Result(read, "works", probe())
    except _UntriedError as reason:
        return Result(read, "untried", str(reason))
    except Postponed as wait:
        return Result(read, "fails", str(wait), f"Try again after {wait.until:%H:%M} UTC.")
    except (ServiceError, InputError) as error:
        fix = ""
        if isinstance(error, MissingPermissionError) and permission:
            holder = "the App" if credentials.is_app() else "GITHUB_TOKEN"
            fix = f'Give {holder} "{permission}: read" on this repository; a classic token needs the repo scope.'
        return Result(read, "limited" if loss else "fails", str(error), f"{loss} {fix}".strip())
