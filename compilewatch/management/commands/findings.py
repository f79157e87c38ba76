import json
from argparse import ArgumentParser
from typing import Any

from compilewatch.management.base import DatabaseCommand
from dashboard.models import Finding
from ingest.models import Repository


class Command(DatabaseCommand):
    help = "Lists every finding on the default branch and on pull requests, open or over, newest first."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("repo", metavar="OWNER/REPO")
        parser.add_argument("--branch", help="list this branch's findings instead")
        parser.add_argument("--json", action="store_true", dest="as_json")

    def handle(self, *args: Any, repo: str, branch: str | None, as_json: bool, **options: Any) -> None:
        findings = Finding.objects.reported(Repository.objects.named(repo), branch)
        if as_json:
            self.stdout.write(json.dumps([finding.to_json() for finding in findings], indent=1))
            return
        for finding in findings:
            where = f"#{finding.pull}" if finding.pull else finding.branch
            head = f"{finding.pk}  {finding.state}  {finding.type}  {finding.job}  {where} {finding.first_run.sha[:7]}"
            self.stdout.write(f"{_printable(head)}\n    {_printable(finding.summary)}")
        if not findings:
            self.note("No findings.")


def _printable(text: str) -> str:
    """A fork chooses its names, which must not reach a terminal as escape codes."""
    return "".join(character if character.isprintable() else " " for character in text)
