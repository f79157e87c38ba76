import json
from argparse import ArgumentParser
from typing import Any

from django.db.models import Q

from compilewatch.management.base import DatabaseCommand, printable
from dashboard.analysis.detectors.shards.plan import durations_by_id
from dashboard.savings.durations import plan_of
from dashboard.savings.recent import RecentRuns
from ingest.errors import InputError
from ingest.models import Repository, Stream

NAMED_JOBS = 20


class Command(DatabaseCommand):
    help = "Prints a job's test durations as the .test_durations file of pytest-split."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("repo", metavar="OWNER/REPO")
        parser.add_argument("--job", help="its name, or that of one of its shards; needless if there is only one")
        parser.add_argument("--workflow", help="where two workflows have a job of that name")
        parser.add_argument("--branch", help="default: the default branch")

    def handle(
        self, *args: Any, repo: str, job: str | None, workflow: str | None, branch: str | None, **options: Any
    ) -> None:
        stream = _stream(Repository.objects.named(repo), job, workflow)
        if not (plan := plan_of(RecentRuns(stream, branch))):
            raise InputError(f"no recent run of {printable(str(stream))} timed its tests.")
        for warning in plan.warnings:
            self.note(warning)
        self.stdout.write(json.dumps(durations_by_id(plan.durations), indent=1))


def _stream(repository: Repository, job: str | None, workflow: str | None) -> Stream:
    streams = repository.streams.filter(Q(name=job) | Q(job_names__name=job) if job else Q()).distinct()
    match list(streams if workflow is None else streams.filter(workflow=workflow)):
        case [stream]:
            return stream
        case found:
            names = "; ".join(printable(str(stream)) for stream in (found or repository.streams.all())[:NAMED_JOBS])
            problem = "several jobs fit" if found else "there is no such job"
            raise InputError(f"{problem}. Choose with --job and --workflow, among: {names}")
