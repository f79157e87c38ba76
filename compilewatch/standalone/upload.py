"""`compilewatch upload`: sends one job's files to a server, from any CI. It needs no database."""

import argparse
import json
import os
import sys
import time
from pathlib import Path

from compilewatch import config
from compilewatch.uploading.client import JobConflictError, Server, read_files
from compilewatch.uploading.facts import gather
from compilewatch.uploading.services import Facts
from dashboard.reports.output import add_output_arguments, exit_status, gate_of
from dashboard.reports.text import PROSE_LENGTH, one_line
from ingest.errors import InputError, ServiceError
from ingest.schema.job_options import OPTIONS, add_job_options
from ingest.schema.records import as_repository_name, mirrored_pull
from ingest.schema.results import Json


def main(arguments: list[str]) -> int:
    options = _parser().parse_args(arguments)
    given = {name: value for name in ("repo", *OPTIONS) if (value := getattr(options, name)) not in (None, "")}
    facts = gather(given, os.environ)
    if options.dry_run:
        print(json.dumps(facts, indent=1))
        return 0
    server = _server(as_repository_name(facts.pop("repo")))
    upload = _send(server, facts, read_files(options.paths), given)
    where = f"pull request {facts['pull']}" if "pull" in facts else facts["branch"]
    _note(f"Uploaded {facts['job']} at {facts['sha'][:7]}, on {where}.")
    if "changed_files" not in facts:
        _note("note: no changed files are known. In a shallow clone, fetch the base commit to get better causes.")
    if not (options.wait or gate_of(vars(options))):
        return 0
    return _wait(server, upload["id"], facts, options)


def _send(server: Server, facts: Facts, files: dict[str, bytes], given: Facts) -> Json:
    """Only a job that the user named is ever replaced: a CI may give all the jobs of a matrix one name."""
    while True:
        try:
            return server.upload(facts, files, may_replace="job" in given)
        except JobConflictError as error:
            if "attempt" in given or not os.environ.get("GITLAB_CI"):
                advice = "Give each job of a matrix its own --job. To replace that upload, name its job with --job."
                raise InputError(f"{error} {advice}") from None
            # GitLab's names are unique in a pipeline, so this is a retry, which it does not number.
            facts["attempt"] = facts.get("attempt", 1) + 1


def _server(repo: str) -> Server:
    url, token = config.URL.url("https", "http"), config.TOKEN.text()
    if not url or not token:
        raise InputError(
            f"set {config.URL.name} to the server's address, and {config.TOKEN.name} to a token of {repo}."
        )
    if not (token.isascii() and token.isprintable()):
        raise InputError(f"{config.TOKEN.name} must be the token alone.")
    return Server(url, repo, token)


def _wait(server: Server, upload_id: int, facts: Facts, options: argparse.Namespace) -> int:
    deadline = time.monotonic() + options.timeout
    upload = server.wait(f"uploads/{upload_id}", lambda answer: answer["status"] != "pending", deadline)
    for warning in upload["warnings"]:
        _note(f"warning: {warning}")
    if upload["error"]:
        raise (InputError if upload["status"] == "refused" else ServiceError)(one_line(upload["error"], PROSE_LENGTH))
    if not (pull := facts.get("pull") or mirrored_pull(facts["branch"])):
        _note("It is stored. Only a pull request has a report and a gate.")
        return 0
    gate = gate_of(vars(options))
    # A gate would fail on another workflow's run that sync is just reading.
    report = server.wait(f"pulls/{pull}/report", lambda now: not (now["pending"] or (gate and now["unread"])), deadline)
    print(json.dumps(report, indent=1) if options.as_json else server.text(f"pulls/{pull}/report.md"))
    return exit_status(report, gate)


def _note(text: str) -> None:
    print(one_line(text, PROSE_LENGTH), file=sys.stderr)


def _parser() -> argparse.ArgumentParser:
    description = (
        f"Sends files, folders or archives to {config.URL.name} as one job, with the token in {config.TOKEN.name}. "
        "What no option gives is taken from the variables of GitHub Actions, GitLab, Jenkins or Buildkite, and git."
    )
    parser = argparse.ArgumentParser(prog="compilewatch upload", description=description)
    parser.add_argument("paths", nargs="+", type=Path, metavar="PATH")
    parser.add_argument("--repo", metavar="OWNER/REPO")
    add_job_options(parser)
    parser.add_argument("--dry-run", action="store_true", help="print what was found, and send nothing")
    parser.add_argument("--wait", action="store_true", help="wait until it is judged, and print the report")
    parser.add_argument("--timeout", type=float, default=600, metavar="SECONDS", help="of the wait; default: 600")
    add_output_arguments(parser)
    return parser
