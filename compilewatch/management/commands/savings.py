import json
from argparse import ArgumentParser
from textwrap import indent
from typing import Any

from compilewatch.management.base import DatabaseCommand, printable
from dashboard.savings.listing import STATES, Listed, list_savings
from dashboard.savings.scheduling import FIND, PRICE
from dashboard.savings.wording import outcome, worth, written_sums
from dashboard.units import duration
from ingest.errors import InputError
from ingest.models import Repository
from ingest.work import finish


class Command(DatabaseCommand):
    help = "Lists what would make CI faster, by the waiting that it saves, and then what was taken."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("repo", metavar="OWNER/REPO")
        parser.add_argument("--state", choices=STATES, help="list only these; default: open and taken")
        parser.add_argument("--json", action="store_true", dest="as_json")
        parser.add_argument("--patch", type=int, metavar="ID", help="print only this saving's patch, for git apply")

    def handle(
        self, *args: Any, repo: str, state: str | None, as_json: bool, patch: int | None, **options: Any
    ) -> None:
        repository = Repository.objects.named(repo)
        finish(repository.work.filter(kind__in=(FIND, PRICE)))
        rows = list_savings(repository, [state] if state else ["open", "taken"])
        if patch is not None:
            patches = {row.saving.pk: row.saving.patch for row in list_savings(repository)}
            if not patches.get(patch):
                raise InputError(f"{repository} has no saving {patch} with a patch.")
            self.stdout.write(patches[patch])
        elif as_json:
            self.stdout.write(json.dumps([row.to_json() for row in rows], indent=1))
        elif rows:
            self.stdout.write("\n\n".join(_describe(number, row) for number, row in enumerate(rows, 1)))
        else:
            self.note("No savings. The Savings page says which jobs people wait for, and what would tell more.")


def _describe(number: int, row: Listed) -> str:
    saving = row.saving
    title = printable(f"{saving.stream}: {saving.title}" if saving.stream else saving.title)
    if saving.state == "taken":
        commit = f" The change first showed in {saving.taken_run.sha[:7]}." if saving.taken_run else ""
        return f"Taken: {title}\n   {outcome(saving)}{commit}"
    options = [
        f"{option['shards']} shards: {duration(option['wall_seconds'])}" for option in saving.facts.get("options", [])
    ]
    texts = worth(row), saving.evidence, *written_sums(row), ", ".join(options), saving.advice
    body = [printable(text) for text in texts if text]
    applying = f"compilewatch savings {saving.repository} --patch {saving.pk} | git apply"
    lines = ["", indent(applying if saving.patch else saving.lines, "    ")] if saving.patch or saving.lines else []
    return f"{number}. {title}\n" + indent("\n".join(body + lines), "   ")
