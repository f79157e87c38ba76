import sys
from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from compilewatch import config
from compilewatch.action import stages, workflow
from compilewatch.management.base import DatabaseCommand, printable
from ingest.errors import InputError, ServiceError
from ingest.work import Postponed


class Command(DatabaseCommand):
    help = "Runs a step of the GitHub Action. action.yml sets the variables that it reads."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("stage", choices=["prepare", "finish"])

    def handle(self, *args: Any, stage: str, **options: Any) -> None:
        workflow.variable("GITHUB_OUTPUT")  # refuses to run outside a workflow
        folder = Path.cwd()
        with workflow.plain_log():
            try:
                if stage == "prepare":
                    stages.prepare(folder, lambda text: self.note(printable(text)))
                else:
                    stages.finish(folder, config.Setting("INPUT_PAGES_URL").text())
            except (InputError, config.SettingError, ServiceError, Postponed) as error:
                self.note(f"compilewatch: {printable(str(error))}")
                sys.exit(1 if isinstance(error, ServiceError | Postponed) else 2)
