"""Reads any number of files, folders and archives as one job."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from ingest import limits
from ingest.errors import InputError, LimitError
from ingest.formats.checks import make_storable
from ingest.formats.files.packing import SNIFF_BYTES, ArchiveLimitError, Place, is_litter, packing_of
from ingest.formats.files.source import Readable, Source, mebibytes
from ingest.formats.logs.jobs import choose_job
from ingest.formats.merging import merge
from ingest.formats.reading import Rank, Reading, check_counts, quoted
from ingest.formats.registry import read_source
from ingest.schema.results import Measurement, Results
from ingest.schema.validation import clean_text

WHAT_TO_ADD = (
    "For pytest, install pytest-compilewatch or pass --junitxml. For C, C++ or Rust, put `compilewatch record --` in "
    "front of the build. For other tools, add a JUnit report, or a CSV with the columns name and seconds."
)

_WARNING_CHARS = 1_000
_SKIPPED = ": skipped: "
_UNKNOWN = "it holds no timings in a known format"
_SKIPS_LISTED = 50


class JobReader:
    """Gathers a job's inputs one at a time. Bad content never raises: it leaves a warning."""

    def __init__(self) -> None:
        self._readings: list[Reading] = []
        self._warnings: list[str] = []
        self._measurements = self._caches = 0

    @property
    def readable(self) -> bool:
        """Whether any input was of a known format and within the limits."""
        return bool(self._readings)

    @property
    def jobs(self) -> list[str]:
        """Those that `gh run view --log` or GitHub's archive of logs named."""
        return list(dict.fromkeys(reading.job for reading in self._readings if reading.job))

    def read(self, stream: BinaryIO, name: str, path: str | None = None) -> None:
        """Reads a seekable log, report or archive. `path` is its place in a folder, where that differs from `name`."""
        one_input = JobReader()
        try:
            one_input._read_input(stream, Place(name, path or name))
            check_counts(self._measurements + one_input._measurements, self._caches + one_input._caches)
        except InputError as error:
            self.warn(name, str(error))
        else:
            self.absorb(one_input)

    def warn(self, name: str, cause: str) -> None:
        self._warnings.append(f"{name}: {cause}")

    def absorb(self, other: "JobReader") -> None:
        """Takes over all that `other` has read, unless the two together would be past a limit."""
        self._warnings += other._warnings
        try:
            self._keep(other._readings)
        except LimitError as error:
            self.warn(other._readings[0].file, str(error))

    def results(self, job: str | None = None, steps: Sequence[Measurement] | None = None) -> Results:
        """Everything read so far, with each item counted once.

        `job` picks one from a log of several. `steps` are GitHub's own, which replace those of a log.
        """
        readings, notes = choose_job(self._readings, job)
        merged = merge(readings, steps or ())
        has_work = any(item.kind != "step" or (item.details or {}).get("total") for item in merged.measurements)
        if steps is None and not merged.caches and not has_work:
            logs = [reading.file for reading in readings if reading.rank == Rank.CONSOLE]
            notes += [f"{file}: holds no test or build that compilewatch knows. {WHAT_TO_ADD}" for file in logs[:1]]
        merged.warnings = _bounded(notes + self._warnings + merged.warnings)
        return merged

    def _keep(self, readings: list[Reading]) -> None:
        measurements = self._measurements + sum(len(reading.results.measurements) for reading in readings)
        caches = self._caches + sum(len(reading.results.caches) for reading in readings)
        check_counts(measurements, caches)
        self._readings += readings
        self._measurements, self._caches = measurements, caches

    def _read_input(self, stream: BinaryIO, place: Place) -> None:
        size_bytes = stream.seek(0, os.SEEK_END)
        if size_bytes > limits.MAX_UNPACKED_BYTES:
            raise LimitError(f"is larger than the limit of {mebibytes(limits.MAX_UNPACKED_BYTES)}")
        stream.seek(0)
        is_packed = packing_of(stream.read(SNIFF_BYTES))
        stream.seek(0)
        if is_packed:
            from ingest.formats.files.archives import Unpacker

            Unpacker(self._read_file, self.warn).walk(stream, size_bytes, place)
        else:
            self._read_file(stream, place)

    def _read_file(self, stream: Readable, place: Place) -> None:
        source = Source(stream, place.name, place.path)
        try:
            readings = read_source(source)
        finally:
            self._warnings += [f"{place.name}: {fault}" for fault in source.faults]
        for reading in readings:
            make_storable(reading)
            self._warnings += reading.results.warnings
        found = [reading for reading in readings if reading.found_something]
        if not found and not source.faults and not any(reading.results.warnings for reading in readings):
            self.warn(place.name, f"skipped: {_why_unread(source)}")
        try:
            self._keep(found)
        except LimitError as error:
            raise ArchiveLimitError(error) from None


def _why_unread(source: Source) -> str:
    if not source.head:
        return "it is empty"
    if source.path.lower().endswith((".csv", ".tsv")):
        return 'its header lacks a "name" column, or a "seconds", "compile_seconds" or "compilation_latency" column'
    return _UNKNOWN


def read_paths(paths: Sequence[Path], job: str | None = None, *, job_must_exist: bool = False) -> Results:
    """Raises InputError, naming each file and its cause, when none was readable and within the limits."""
    reader = JobReader()
    seen: set[str] = set()
    for root in paths:
        for file in _files_under(root, reader):
            if (real := os.path.realpath(file)) not in seen:
                seen.add(real)
                _read_path(file, root, reader)
    results = reader.results(job)
    if not reader.readable:
        advice = f"\n{WHAT_TO_ADD}" if any(warning.endswith(_UNKNOWN) for warning in results.warnings) else ""
        raise InputError("\n  ".join(["nothing could be read:", *results.warnings]) + advice)
    if job_must_exist and job not in (None, *reader.jobs):
        raise InputError(f"no log holds a job called {quoted(job)}. Jobs found: {', '.join(reader.jobs) or 'none'}")
    return results


def _files_under(root: Path, reader: JobReader) -> list[Path]:
    if not os.path.isdir(root):  # noqa: PTH112 - Path.is_dir raises for a name that is too long
        return [root]
    files: list[Path] = []
    tree = os.walk(root, onerror=lambda error: reader.warn(error.filename, f"cannot be read: {error.strerror}"))
    for folder, folders, names in tree:
        folders[:] = sorted(name for name in folders if name not in (".git", "__MACOSX"))
        # Not links, pipes or devices: a folder may be a stranger's unpacked artifact.
        paths = [Path(folder, name) for name in sorted(names) if not is_litter(name)]
        files += [path for path in paths if os.path.isfile(path) and not os.path.islink(path)]  # noqa: PTH113, PTH114
        if len(files) > limits.MAX_FILES_PER_ARCHIVE:
            reader.warn(str(root), f"holds more files than the limit of {limits.MAX_FILES_PER_ARCHIVE:,}")
            return []
    if not files:
        reader.warn(str(root), "skipped: the folder holds no files")
    return files


def _read_path(file: Path, root: Path, reader: JobReader) -> None:
    path = file.as_posix() if file == root else file.relative_to(root).as_posix()
    try:
        with _seekable(file) as stream:
            reader.read(stream, str(file), path)
    except OSError as error:
        reader.warn(str(file), f"cannot be read: {error.strerror or error}")


@contextmanager
def _seekable(file: Path) -> Iterator[BinaryIO]:
    """Copies a pipe, as in `parse <(gh run view --log)`, up to just past the size limit."""
    with file.open("rb") as stream:
        if stream.seekable():
            yield stream
            return
        from tempfile import TemporaryFile

        with TemporaryFile() as copy:
            while copy.tell() <= limits.MAX_UNPACKED_BYTES and (chunk := stream.read(limits.MIB)):
                copy.write(chunk)
            yield copy


def _bounded(warnings: list[str]) -> list[str]:
    """Faults come before skipped files, which a build folder has by the thousand."""
    unique = list(dict.fromkeys(warnings))
    faults = [warning for warning in unique if _SKIPPED not in warning]
    skips = [warning for warning in unique if _SKIPPED in warning]
    listed = (faults + skips[:_SKIPS_LISTED])[: limits.MAX_WARNINGS_PER_JOB]
    if len(listed) < len(unique):
        listed[-1] = f"{len(unique) - len(listed) + 1:,} more files were skipped or damaged"
    return [clean_text(warning[:_WARNING_CHARS]) for warning in listed]
