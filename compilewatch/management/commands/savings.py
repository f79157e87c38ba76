import json
from argparse import ArgumentParser
from textwrap import indent
from typing import Any

from compilewatch.management.base import DatabaseCommand, printable
from dashboard.savings.listing import STATES, Listed, list_savings
from dashboard.savings.scheduling import FIND, PRICE
from dashboard.savings.wording import outcome, worth
from dashboard.units import duration
from ingest.models import Repository
from ingest.work import finish


class Command(DatabaseCommand):
    help = "Lists what would make CI faster, by the waiting that it saves, and then what was taken."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("repo", metavar="OWNER/REPO")
        parser.add_argument("--state", choices=STATES, help="list only these; default: open and taken")
        parser.add_argument("--json", action="store_true", dest="as_json")

    def handle(self, *args: Any, repo: str, state: str | None, as_json: bool, **options: Any) -> None:
        repository = Repository.objects.named(repo)
        finish(repository.work.filter(kind__in=(FIND, PRICE)))
        rows = list_savings(repository, [state] if state else ["open", "taken"])
        if as_json:
            self.stdout.write(json.dumps([row.to_json() for row in rows], indent=1))
        elif rows:
            self.stdout.write("\n\n".join(_describe(number, row) for number, row in enumerate(rows, 1)))
        else:
            self.note("No savings. The Savings page says which jobs people wait for, and what would tell more.")


def _describe(number: int, row: Listed) -> str:
    saving = row.saving
    title = printable(f"{saving.stream}: {saving.title}" if saving.stream else saving.title)
    if saving.state == "taken":
        return f"Taken: {title}\n   {outcome(saving)}"
    options = [
        f"{option['shards']} shards: {duration(option['wall_seconds'])}" for option in saving.facts.get("options", [])
    ]
    body = [printable(text) for text in (worth(row), saving.evidence, ", ".join(options), saving.advice) if text]
    lines = ["", indent(saving.lines, "    ")] if saving.lines else []
    return f"{number}. {title}\n" + indent("\n".join(body + lines), "   ")
