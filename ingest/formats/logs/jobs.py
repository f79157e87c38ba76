"""The jobs of a whole run.

`gh run view --log` prints the name of a job and of a step before each line. GitHub's archive has `0_JOB.txt` for each
job, and may have the same lines again as `JOB/1_STEP.txt`.
"""

import re
from collections.abc import Iterator
from copy import copy
from dataclasses import replace

from ingest import limits
from ingest.errors import LimitError
from ingest.formats.files.source import JOB_LOG_LINE, Source
from ingest.formats.logs.lines import JOB_START
from ingest.formats.reading import Reading

_UNSEEN = rb"(?:(?:\x1b|\^\[)\[[\d;]{0,20}m|\xef\xbb\xbf)*+"  # colour and byte-order marks
_JOB_AND_STEP = rb"([^\t\n]{1,1000}+)\t[^\t\n]*+\t" + _UNSEEN + rb"\d{4}-\d\d-\d\dT"
_ARCHIVED = re.compile(r"(?:^|/)(?:(?P<folder>[^/]+)/)?-?\d+_(?P<title>[^/]+)\.txt$")


def place_in_archive(source: Source) -> tuple[str, bool]:
    """The job that the file's name gives, if any, and whether the file is the log of just one of its steps."""
    named = _ARCHIVED.search(source.path)
    if not named or not JOB_LOG_LINE.match(source.head):
        return "", False
    if JOB_START in source.head and named["title"] != "Set up job":
        return named["title"], False
    return named["folder"] or "", True


def blocks_by_job(head: str, blocks: Iterator[bytes]) -> Iterator[tuple[str, bytes]]:
    """Runs of lines, each with the name of its job, which is empty in any other log."""
    first = JOB_LOG_LINE.search(head)
    if not first or "\t" not in first[0]:
        yield from (("", block) for block in blocks if block)
        return
    job = first[0].partition("\t")[0].encode()
    names = {job}
    for block in blocks:
        text, start = b"\n" + block, 0
        while other := _line_of_another(job).search(text, start):
            if start < other.start():
                yield job.decode(), block[start : other.start()]
            job, start = other[1], other.start()
            names.add(job)
            if len(names) > limits.MAX_JOBS_PER_LOG:
                raise LimitError(f"holds more jobs than the limit of {limits.MAX_JOBS_PER_LOG:,}")
        if start < len(block):
            yield job.decode(), block[start:]


def _line_of_another(job: bytes) -> re.Pattern[bytes]:
    return re.compile(rb"\n%s(?!%s\t)%s" % (_UNSEEN, re.escape(job), _JOB_AND_STEP))


def choose_job(readings: list[Reading], wanted: str | None) -> tuple[list[Reading], list[str]]:
    """The readings of the job that is wanted. Failing that, all of them with their jobs told apart, and a warning."""
    whole = {reading.job for reading in readings if reading.job and not reading.is_of_a_step}
    readings = [reading for reading in readings if not (reading.is_of_a_step and reading.job in whole)]
    jobs = list(dict.fromkeys(reading.job for reading in readings if reading.job))
    if len(jobs) < 2 or wanted in jobs:
        return [reading for reading in readings if len(jobs) < 2 or reading.job in ("", wanted)], []
    file = next(reading.file for reading in readings if reading.job)
    warning = f"{file}: holds {len(jobs):,} jobs, whose figures are kept apart. Pick one with --job: {'; '.join(jobs)}"
    return [_marked(reading) if reading.job else reading for reading in readings], [warning]


def _marked(reading: Reading) -> Reading:
    """Jobs run side by side, so together they have no wall time."""
    marked, found, job = copy(reading), reading.results, reading.job
    items = [replace(item, params=(item.params or {}) | {"job": job}) for item in found.measurements]
    marked.results = replace(found, measurements=items, caches=[replace(cache, job=job) for cache in found.caches])
    marked.span = None
    return marked
