"""Loads a recorded history into an empty installation, and sets each pull request's verdict against its label."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from benchmarks.harness import COMPILEWATCH, Ratio, print_rows

HARMLESS, COSTLY, CLEAN_UP = "harmless", "costly", "clean-up"


def main(name: str, record_all: Callable[[Path, Path], None], source: str, about_source: str) -> None:
    """Records the pull requests once, on a busy machine, and scores the verdicts on that record as often as needed."""
    parser = argparse.ArgumentParser(f"python -m benchmarks.{name}", description=main.__doc__)
    parser.add_argument("folder", type=Path, help="holds the history and its labels")
    parser.add_argument("--record", metavar=source, type=Path, help=f"first fill the folder, {about_source}")
    options = parser.parse_args()
    if options.record:
        record_all(options.record, options.folder)
    sys.exit(not print_rows(score(options.folder)))


def score(folder: Path) -> list[Ratio]:
    pulls = [json.loads(line) for line in (folder / "labels.jsonl").read_text().splitlines()]
    with tempfile.TemporaryDirectory() as home:
        environment = os.environ | {"COMPILEWATCH_HOME": home, "DATABASE_URL": ""}
        subprocess.run(
            [*COMPILEWATCH, "load", folder / "history.jsonl"], env=environment, check=True, stdout=sys.stderr
        )
        for pull in pulls:
            command = [*COMPILEWATCH, "report", pull["repo"], "--pull", str(pull["pull"]), "--json"]
            pull["verdict"] = json.loads(subprocess.check_output(command, env=environment))["verdict"]
            print("{repo} #{pull}, {change} ({label}): {verdict}".format_map(pull), file=sys.stderr)

    def share(work: str, labels: tuple[str, ...], verdicts: tuple[str, ...], **goal: float) -> Ratio:
        found = [pull["verdict"] in verdicts for pull in pulls if pull["label"] in labels]
        return Ratio(work, 100 * sum(found) / len(found), "%", detail=f"{sum(found)} of {len(found)}", **goal)

    under_one = 50 / len(pulls)
    return [
        share("Harmless, called slower", (HARMLESS, CLEAN_UP), ("regression",), at_most=under_one),
        share("Left open", (HARMLESS, COSTLY, CLEAN_UP), ("inconclusive",), at_most=10),
        share("Costly, called slower", (COSTLY,), ("regression",), at_least=90),
        share("Costly, called fine", (COSTLY,), ("neutral", "improvement"), at_most=under_one),
        share("Clean-ups, called faster", (CLEAN_UP,), ("improvement",)),
    ]
