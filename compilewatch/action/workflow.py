"""The workflow's side: the action's inputs, the event, the step's outputs and the log."""

import json
import os
import secrets
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from compilewatch.config import Setting
from dashboard.models import BotMode
from ingest.errors import InputError
from ingest.schema.results import Json


@dataclass(frozen=True)
class Inputs:
    """action.yml has the defaults, and passes each input as INPUT_ and its name."""

    days: int
    max_requests: int
    max_seconds: int
    comment: str
    gate: str
    workflows: str

    @classmethod
    def read(cls) -> "Inputs":
        if (comment := Setting("INPUT_COMMENT").text()) not in BotMode.values:
            raise InputError(f"the input `comment` must be one of {', '.join(BotMode.values)}, not {comment!r}.")
        days, requests, seconds = (
            Setting(f"INPUT_{name}").number() for name in ("DAYS", "MAX_REQUESTS", "MAX_SECONDS")
        )
        return cls(days, requests, seconds, comment, Setting("INPUT_GATE").text(), Setting("INPUT_WORKFLOWS").text())


def variable(name: str) -> str:
    if value := os.environ.get(name):
        return value
    raise InputError(f"{name} is not set. This command is a step of the GitHub Action; elsewhere, use `sync`.")


def triggering_run() -> int | None:
    """None on a schedule, or when started by hand."""
    event: Json = json.loads(Path(variable("GITHUB_EVENT_PATH")).read_bytes())
    return int(event["workflow_run"]["id"]) if "workflow_run" in event else None


def append(file_variable: str, text: str) -> None:
    with Path(variable(file_variable)).open("a", encoding="utf-8") as file:
        file.write(f"{text}\n")


def set_output(name: str, value: object) -> None:
    append("GITHUB_OUTPUT", f"{name}={value}")


@contextmanager
def plain_log() -> Iterator[None]:
    """The runner obeys commands in a step's output, and a fork chooses its jobs' and files' names."""
    token = secrets.token_hex(16)
    print(f"::stop-commands::{token}", flush=True)
    os.dup2(sys.stdout.fileno(), sys.stderr.fileno())  # one stream, so that no line can overtake these
    try:
        yield
    finally:
        sys.stderr.flush()
        print(f"::{token}::", flush=True)
