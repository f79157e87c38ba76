"""Wholes and their parts, which are never counted twice.

A job's time is divided twice: into steps, and into tests, units and models. A tool's own total, for a build, a test
file or a package, overlaps one of those. It is of the kind `total`, which is added to nothing, unless it is the finest
time that the job has of that work.
"""

from collections.abc import Sequence
from dataclasses import replace

from ingest.formats.reading import Rank, Reading, Span
from ingest.schema.results import STEPS_FORMAT, Measurement, Results


def one_timeline(readings: list[Reading], *, has_own_steps: bool) -> tuple[list[Reading], float | None]:
    """The readings less the steps that others cover, and the wall time.

    Steps from GitHub's API or from a file of timings replace a log's. GitHub's archive has a job's whole log beside a
    log of each step: of logs that overlap, the longest stands.
    """
    logs = [(reading, reading.span) for reading in readings if reading.span]
    spans: list[Span] = []
    covered = {id(reading) for reading in readings if reading.format_name == STEPS_FORMAT}
    reports = (reading.results.measurements for reading in readings if reading.rank == Rank.REPORT)
    if not (covered and (has_own_steps or any(_times(items, "step") for items in reports))):
        covered.clear()
    for reading, span in sorted(logs, key=lambda log: log[1].start - log[1].end):
        if any(_overlap(span, other) for other in spans):
            covered.add(id(reading))
        else:
            spans.append(span)
    seconds = round(sum((span.end - span.start).total_seconds() for span in spans), 3) or None
    return [reading for reading in readings if id(reading) not in covered], seconds


def _overlap(shorter: Span, longer: Span) -> bool:
    is_within = longer.start <= shorter.start and shorter.end <= longer.end  # a log of one line lasts no time
    return is_within or (shorter.start < longer.end and longer.start < shorter.end)


def let_totals_stand_in(merged: Results, readings: Sequence[Reading]) -> None:
    """A reader knows whether its own log times a total's parts. Here, whether the job's steps or other files do."""
    kinds: dict[str, str] = {}
    files_with: dict[str, set[str]] = {}
    for reading in readings:
        for name, kind in reading.stand_ins.items():
            if kind not in files_with:
                files_with[kind] = {other.file for other in readings if _times(other.results.measurements, kind)}
            kinds[name] = "total" if files_with[kind] - {reading.file} or kinds.get(name) == "total" else kind
    has_steps = "step" in kinds.values() and _times(merged.measurements, "step")
    kinds = {name: kind for name, kind in kinds.items() if kind != "total" and not (kind == "step" and has_steps)}
    for at, item in enumerate(merged.measurements if kinds else ()):
        if item.kind == "total" and item.name in kinds:
            merged.measurements[at] = replace(
                item, kind=kinds[item.name], details=(item.details or {}) | {"total": True}
            )


def _times(items: list[Measurement], kind: str) -> bool:
    return any(item.kind == kind and item.seconds is not None for item in items)
