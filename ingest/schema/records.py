"""A job and where it came from: the one form in which sync, uploads, `ingest` and `load` hand data to the store."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field, fields
from datetime import UTC, datetime, timedelta
from functools import partial
from typing import Any

from ingest import limits
from ingest.errors import InputError
from ingest.schema.results import Json, Results
from ingest.schema.validation import as_count, as_flag, as_object, as_results, as_seconds, as_text, list_of

FORMAT = 3
REPOSITORY_NAME = r"\A(?!\.+/)[A-Za-z0-9_.-]{1,100}/(?!\.+\Z)[A-Za-z0-9_.-]{1,99}\Z"
MERGE_QUEUE_PREFIX = "gh-readonly-queue/"
CLOCK_SLACK = timedelta(days=1)  # enough for a local time that was taken as UTC

_MIRRORED_BRANCH = re.compile(r"pull-request/([0-9]{1,9})")
_YEARS = range(1970, 2200)


@dataclass
class JobRecord:
    """Fields are named as in the JSON. A merge-queue run that landed has its base as `branch`."""

    repo: str
    sha: str
    job: str
    workflow: str = ""
    run: int | None = None
    attempt: int = 1
    event: str | None = None  # default: pull_request with `pull`, else push
    branch: str | None = None  # default: the repository's default branch
    pull: int | None = None
    base_sha: str | None = None
    base_branch: str | None = None
    fork: bool = False
    parents: list[str] | None = None
    message: str | None = None  # the commit's first line
    changed_files: list[str] | None = None  # by the push, or by the whole pull request; None when unknown
    job_id: int | None = None
    started: datetime | None = None
    seconds: float | None = None
    queued_seconds: float | None = None
    conclusion: str | None = None
    runner: str | None = None
    url: str | None = None  # the job's page in its CI
    results: Results = field(default_factory=Results)

    def to_json(self) -> Json:
        record = {spec.name: getattr(self, spec.name) for spec in fields(self) if spec.name != "results"}
        record["started"] = self.started.isoformat() if self.started else None
        return {"format": FORMAT, **record, **self.results.to_json(), "formats": sorted(self.results.formats)}


def refuse_future(record: JobRecord) -> JobRecord:
    """It would stay its branch's latest run until that day comes."""
    if record.started and record.started > datetime.now(UTC) + CLOCK_SLACK:
        raise InputError(f'"started" is in the future: {record.started.isoformat()}. Check the clock that gave it')
    return record


def mirrored_pull(branch: str | None) -> int | None:
    """Some projects test a pull request by pushing a vetted copy as `pull-request/N`."""
    match = _MIRRORED_BRANCH.fullmatch(branch or "")
    return int(match[1]) if match else None


def as_repository_name(value: object, field: str = "repo") -> str:
    if not isinstance(value, str) or not re.match(REPOSITORY_NAME, value):
        raise InputError(f"{ascii(value)[:120]} is not a repository's name. Write it as OWNER/REPO.")
    return value


def as_sha(value: object, field: str = "sha") -> str:
    """Any plain revision id will do, since a CI outside GitHub may not use git."""
    if not isinstance(value, str) or not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_.-]{0,63}", value):
        raise InputError(f'"{field}" must be a commit id, not {ascii(value)[:80]}')
    return value.lower()


def as_instant(value: object, field: str = "started") -> datetime:
    """A time without an offset is taken as UTC."""
    try:
        instant = value if isinstance(value, datetime) else datetime.fromisoformat(as_text(value, field))
    except ValueError:
        instant = None
    if instant is None or instant.year not in _YEARS:
        raise InputError(f'"{field}" must be an ISO 8601 time, such as 2026-09-01T12:00:00Z, not {ascii(value)[:80]}')
    return instant.astimezone(UTC) if instant.tzinfo else instant.replace(tzinfo=UTC)


def as_changed_files(value: object, field: str = "changed_files") -> list[str] | None:
    """A list, or text with a path a line. A part of a list would mislead, so one past the limit counts as unknown."""
    paths = value.splitlines() if isinstance(value, str) else list_of(value, field, as_text)
    cleaned = {as_text(path, field).strip().replace("\\", "/").removeprefix("./") for path in paths} - {""}
    return sorted(cleaned) if 0 < len(cleaned) <= limits.MAX_CHANGED_FILES else None


def as_message(value: object, field: str = "message") -> str:
    """Its first line, cut to fit: no job is refused for what its author wrote."""
    return as_text(
        value.strip().partition("\n")[0][: limits.MAX_TITLE_CHARS] if isinstance(value, str) else value, field
    )


def as_url(value: object, field: str = "url") -> str:
    """Pages link to it, so it must run no script."""
    url = as_text(value, field, limit=limits.MAX_URL_CHARS).strip()
    if not re.fullmatch(r"https?://[^\s/].*", url, re.IGNORECASE):
        raise InputError(f'"{field}" must start with https:// or http://, unlike {ascii(url)[:80]}')
    return url


_as_title = partial(as_text, limit=limits.MAX_TITLE_CHARS)
_as_id = partial(as_count, limit=2**63 - 1)

_READERS: dict[str, Callable[[Any, str], Any]] = {
    "repo": as_repository_name,
    **dict.fromkeys(("sha", "base_sha"), as_sha),
    **dict.fromkeys(("job", "workflow", "branch", "base_branch"), _as_title),
    "message": as_message,
    "url": as_url,
    **dict.fromkeys(("event", "conclusion"), partial(as_text, limit=60)),
    **dict.fromkeys(("run", "pull", "job_id"), _as_id),
    **dict.fromkeys(("seconds", "queued_seconds"), as_seconds),
    "attempt": partial(as_count, limit=100_000),
    "fork": as_flag,
    "parents": lambda value, name: list_of(value, name, as_sha),
    "changed_files": as_changed_files,
    "started": as_instant,
    "runner": lambda value, name: _as_title(", ".join(map(str, value)) if isinstance(value, list) else value, name),
}


def as_job_record(value: object) -> JobRecord:
    """Checks a job's JSON, or the options of `ingest` or an upload. Empty and unknown fields are ignored."""
    record = as_object(value, "job")
    if as_count(record.get("format") or FORMAT, "format") > FORMAT:
        raise InputError(f"it has format {record['format']}, from a later compilewatch; this one reads {FORMAT}")
    known = {name: read(record[name], name) for name, read in _READERS.items() if record.get(name) not in (None, "")}
    if missing := [name for name in ("repo", "sha", "job") if name not in known]:
        raise InputError(f'"{missing[0]}" is missing')
    return JobRecord(**known, results=as_results(record))
