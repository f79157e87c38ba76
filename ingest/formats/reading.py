"""What one reader found in one file."""

from datetime import datetime
from enum import IntEnum
from typing import TYPE_CHECKING, NamedTuple

from ingest import limits
from ingest.errors import LimitError
from ingest.schema.results import Cache, Measurement, Results

if TYPE_CHECKING:
    from ingest.formats.clang.unit import UnitCosts

MESSAGE_CHARS = 200
_WARNINGS_PER_READING = 5


class Rank(IntEnum):
    """When two formats measure one item, the lower rank's figures stand and the other only fills gaps."""

    RECORD = -1  # `compilewatch record` watched the compiler itself
    REPORT = 0
    DETAIL = 1  # written on purpose, but partial: the plugin's block, a time trace
    CONSOLE = 2
    REMARK = 3  # what a test's own output says of it
    USAGE = 8  # a unit's CPU time and memory
    CALLS = 9  # a unit's cache outcome


class Span(NamedTuple):
    start: datetime
    end: datetime


class Reading:
    """Readers add what they find as it is. `checks` then drops whatever could not be stored."""

    def __init__(self, file: str, format_name: str, rank: Rank) -> None:
        self.file = file
        self.format_name = format_name
        self.rank = rank
        self.results = Results()
        # True where the same rows often arrive twice, as a job's log and an uploaded copy of part of it do.
        self.may_be_copy = False
        # True for a file that joins others, whose rows count only where the originals are missing.
        self.is_digest = False
        # Set by a reader that knows the file for its own although it holds nothing, such as an empty report.
        self.recognised = False
        self.enclosed: list[Reading] = []  # of the files that this one carries
        self.is_trace = False
        self.costs: UnitCosts | None = None  # of a trace that is whole
        self.doubts: list[str] = []  # warnings that hold only if its figures are used
        self.job = ""  # where the log names it
        self.is_of_a_step = False  # in GitHub's archive of logs
        self.span: Span | None = None  # of a job's log
        # By name, the kind that a total takes unless steps or other files time its parts, which `totals` decides.
        self.stand_ins: dict[str, str] = {}
        self.periods: set[tuple[int | None, int | None]] = set()  # the hits and misses that `add_counts` added up

    @property
    def found_something(self) -> bool:
        found = self.results
        return self.recognised or bool(found.measurements or found.caches or found.environment or self.span)

    def add(self, measurement: Measurement) -> Measurement:
        self.results.measurements.append(measurement)
        return measurement

    def add_cache(self, cache: Cache) -> Cache:
        self.results.caches.append(cache)
        return cache

    def add_total(self, total: Measurement, *, has_timed_parts: bool = False) -> None:
        """A tool's own time for a whole build, file or package. Its kind is that of the items that it overlaps."""
        self.stand_ins[total.name] = "total" if has_timed_parts else self.stand_ins.get(total.name, total.kind)
        total.kind = "total"
        self.add(total)

    def add_counts(self, cache: Cache) -> None:
        """One build's counts, or one period's between two resets. A log gives their sum."""
        if cache.hits is not None:
            self.periods.add((cache.hits, cache.misses))
        self.results.caches = [self.results.caches[0].plus(cache) if self.results.caches else cache]

    def warn(self, cause: str) -> None:
        """`cause` continues a sentence that starts with the file's name. A fault on every line is told a few times."""
        warnings = self.results.warnings
        if len(warnings) < _WARNINGS_PER_READING:
            warnings.append(f"{self.file}: {cause}")
        elif len(warnings) == _WARNINGS_PER_READING:
            warnings.append(f"{self.file}: has more faults than those above")

    def check_size(self) -> None:
        """Call between chunks, so that a file past a limit is refused before it fills the memory."""
        check_counts(len(self.results.measurements), len(self.results.caches))


def check_counts(measurements: int, caches: int) -> None:
    if measurements > limits.MAX_ITEMS_PER_JOB:
        raise LimitError(f"brings more measurements than the limit of {limits.MAX_ITEMS_PER_JOB:,} a job")
    if caches > limits.MAX_CACHES_PER_JOB:
        raise LimitError(f"brings more caches than the limit of {limits.MAX_CACHES_PER_JOB:,} a job")


def quoted(value: object) -> str:
    """A user's value, short enough for a warning."""
    text = str(value)
    return repr(text if len(text) <= 80 else text[:80] + "…")
