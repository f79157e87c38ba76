from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from compilewatch.management.base import DatabaseCommand
from dashboard.units import counted
from ingest.formats import read_paths
from ingest.models import Repository
from ingest.schema.job_options import REQUIRED, add_job_options
from ingest.schema.records import as_job_record, refuse_future
from ingest.store import Origin, store_job
from ingest.work import settle


class Command(DatabaseCommand):
    help = "Reads files, folders or archives, stores them as one job, and analyses it."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("paths", nargs="+", type=Path, metavar="PATH")
        parser.add_argument("--repo", required=True, metavar="OWNER/REPO")
        add_job_options(parser, REQUIRED)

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
