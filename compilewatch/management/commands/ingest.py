from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from compilewatch.management.base import DatabaseCommand
from dashboard.units import counted
from ingest.formats import read_paths
from ingest.models import Repository
from ingest.schema.records import as_job_record, refuse_future
from ingest.store import Origin, store_job
from ingest.work import settle


class Command(DatabaseCommand):
    help = "Reads files, folders or archives, stores them as one job, and analyses it."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("paths", nargs="+", type=Path, metavar="PATH")
        parser.add_argument("--repo", required=True, metavar="OWNER/REPO")
        parser.add_argument("--sha", required=True, help="the commit that was built")
        parser.add_argument("--job", required=True, metavar="NAME")
        parser.add_argument("--branch", help="default: the repository's default branch")
        parser.add_argument("--workflow")
        parser.add_argument("--run", type=int, help="CI's number for the run; jobs that share it form one run")
        parser.add_argument("--attempt", type=int)
        parser.add_argument("--pull", type=int, help="the pull request's number")
        parser.add_argument("--base-sha", help="the base branch's commit that the pull request was built on")
        parser.add_argument("--started", help="ISO 8601; default: now")
        parser.add_argument("--seconds", type=float, help="the job's wall time; default: from a log's timestamps")
        parser.add_argument("--runner", help="the machine's label")
        parser.add_argument("--changed-files", metavar="LINES", help="the paths that changed, one a line")

    def handle(self, *args: Any, paths: list[Path], **options: Any) -> None:
        record = refuse_future(as_job_record(options))
        record.results = read_paths(paths, record.job)
        for warning in record.results.warnings:
            self.note(f"warning: {warning}")
        repository = Repository.objects.ensure(record.repo)
        job = store_job(repository, record, Origin.DIRECT)
        del record  # a large job's objects would double the peak memory of its analysis
        settle(repository)
        stored = ", ".join(counted(count, kind) for kind, count in job.counts.items())
        self.note(f"Stored {stored or 'no measurements'} for {job.name} at {job.run.sha[:7]}.")
