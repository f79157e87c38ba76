"""Where a job's measurements came from, and what is kept when two sources tell of one job."""

from enum import StrEnum
from itertools import permutations

import numpy as np

from ingest.models import Job
from ingest.schema.catalogue import Catalogue
from ingest.schema.columns import Columns
from ingest.schema.kinds import KINDS
from ingest.schema.results import STEPS_FORMAT
from ingest.store.blocks import read_columns


class Origin(StrEnum):
    """Each source replaces only what it gave before, so an upload and a sync of one job merge."""

    DIRECT = "direct"  # `ingest` and uploads
    GITHUB = "github"
    WHOLE = "whole"  # `load`: a complete job, which replaces both


def stored_as(source: Origin, job: Job) -> str:
    if source == Origin.WHOLE:
        return (Origin.GITHUB if job.github_id else Origin.DIRECT).value
    return source.value


def with_other_source(job: Job, columns: Columns, source: Origin, catalogue: Catalogue) -> dict[str, Columns]:
    """Of an item that both sources measured, what was handed in directly is kept."""
    own = stored_as(source, job)
    parts = {other: read_columns([job.pk], source=other)[job.pk] for other in job.parts.keys() - {own}} | {own: columns}
    if len(parts) > 1:
        parts = _without_overlaps(job, parts, catalogue)
        synced, direct = (catalogue.items_of(parts[name].labels) for name in (Origin.GITHUB, Origin.DIRECT))
        parts[Origin.GITHUB] = parts[Origin.GITHUB].take(np.flatnonzero(~np.isin(synced, direct)))
    return parts


def _without_overlaps(job: Job, parts: dict[str, Columns], catalogue: Catalogue) -> dict[str, Columns]:
    """A total gives way to the other source's times of its kind, and an uploaded log's steps to GitHub's."""
    kinds = {name: catalogue.kinds_of(part.labels) for name, part in parts.items()}
    yields = {name: np.zeros(len(part.labels), np.bool_) for name, part in parts.items()}
    for name, part in parts.items():
        yields[name][[row for row, details in part.details.items() if details.get("total")]] = True
    if STEPS_FORMAT in job.parts[Origin.DIRECT].get("formats", ()):
        yields[Origin.DIRECT] |= kinds[Origin.DIRECT] == KINDS.index("step")
    kept = {}
    for name, other in permutations(parts):
        timed = kinds[other][~yields[other] & ~np.isnan(parts[other].number("seconds"))]
        kept[name] = parts[name].take(np.flatnonzero(~(yields[name] & np.isin(kinds[name], timed))))
    return kept
