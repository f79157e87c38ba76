"""One job's side of a pull request, before it is weighed with the others. Plain values, which are stored as JSON."""

from dataclasses import dataclass, field

from dashboard.analysis.model.events import Comparison, Event, Remark

WALL, ITEMS = "wall", "items"  # the keys of the movements that are no step


@dataclass
class Movement:
    """How far one series moved in one direction, in this run and in past ones. Sizes are logs of ratios."""

    key: str  # WALL, ITEMS, or `step:` and the step's name
    sign: int
    size: float
    floor: float  # that everyday scatter stays within
    least_line: float = 0.0  # no smaller size is a finding, however quiet the past was
    past: dict[str, float] = field(default_factory=dict)  # by base run, where it reached the least size
    past_pulls: dict[str, float] = field(default_factory=dict)  # the same for other pull requests
    minor: bool = False  # a step that is not the job's main work, and so like its namesakes in other jobs
    seconds: float = 0.0  # that it usually takes


@dataclass
class Candidate:
    """A change that becomes a finding if it stands out from the noise of the whole pull request."""

    key: str  # this and the sign name its movement
    sign: int
    event: Event
    part_seconds: float = 0.0  # what it would take out of the breakdown's `unexplained`
    corroborated: bool = False  # a re-run shows it too, or a version was changed with it
    doubt: str = ""  # the kind of remark that says why it cannot be blamed, however far it stands out
    by_work: bool = False  # the compiler's work shows it, so no noise can hide it
    rarity: float = 0.0  # its items' highest score, had they never spiked: a rare spike clears no one


@dataclass
class Draft:
    comparison: Comparison  # with all that needs no weighing
    runs: int = 0  # of the base
    pulls: int = 0  # the other pull requests that it learnt from
    movements: list[Movement] = field(default_factory=list)
    candidates: list[Candidate] = field(default_factory=list)
    rise: float = 0.0  # the size of the job's own rise, if that is beyond its scatter and nothing recorded excuses it
    rise_doubt: Remark | None = None  # what to say if the rise is notable and nothing is blamed for it
    by_work: bool = False  # the compiler's work was measured, so the clock's noise is beside the point
    watched: list[int] = field(default_factory=list)  # the tests and units that are long enough to matter
    moved: list[int] = field(default_factory=list)  # those of them that went beyond their own noise
