"""The wall time and each step, against their own records."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from dashboard.analysis.model.cache_facts import fetching_steps
from dashboard.analysis.pull.draft import WALL, Movement
from dashboard.analysis.pull.peers import RECENT_PULLS, Peers, with_offset
from dashboard.analysis.stats import robust
from dashboard.analysis.stats.amounts import FEW_RUNS, NEARLY_ALL, SIDE_RUNS
from dashboard.analysis.stats.records import MARGIN, Record, read_record, size_of
from dashboard.analysis.stats.robust import NAN, Floats, Ints
from dashboard.analysis.timings.fit import Timings
from dashboard.analysis.timings.whole_job import comparable_points, job_seconds, least_job_seconds
from ingest.schema.kinds import Level

LINE_DEVIATIONS = 4.0
MAIN_WORK_SHARE = 0.5  # of the job's time
# Hosted runners of one label differ by this much, and a short history may not have met a slow one yet. So do downloads.
# From this size on, a step has jumped.
LUCK = float(np.log(1.2))


@dataclass
class WholeJob:
    """Arrays have the job itself first, then its steps. A step's size is that of its effect on the job."""

    steps: Ints  # columns in the history
    floors: Floats  # the record's, or higher where luck alone can move the series
    lines: Floats  # no smaller size is a finding
    record: Record
    usual: Floats  # on a pull request
    offset: Floats  # the part of that by which pull requests differ from the base
    took: Floats  # in the attempt that came nearest to the usual; NaN if none ran to its end
    sizes: Floats
    attempts: int
    peer_sizes: Floats
    slowest: float  # of the base's runs

    @cached_property
    def rise(self) -> float:
        """In seconds."""
        return float(robust.zeroed(self.took[0] - self.usual[0]))

    @cached_property
    def inherited(self) -> bool:
        """The last base commits moved the job this far already."""
        young = self.record.young[0]
        return not np.isnan(young) and bool(
            np.isclose(self.usual[0] - self.offset[0], young) and not self.record.settled[0]
        )

    def moved(self, sign: int) -> bool:
        """Beyond the job's everyday scatter."""
        return bool(sign * self.sizes[0] >= self.record.floor[0])


def read_whole_job(timings: Timings, head: int, peers: Peers | None) -> WholeJob:
    history, limits = timings.history, timings.thresholds
    steps = np.flatnonzero(history.at_level(Level.STEP))
    seconds = np.column_stack([job_seconds(history), history.cost()[:, steps]])
    seconds[~comparable_points(history)] = NAN
    cold = np.any(timings.warmth.cold_jobs, axis=1)
    # A cold attempt is held against the base's cold runs, if it has any, and no warm re-run takes its place.
    state = bool(cold[head:].any() and cold[:head].any()) or bool(cold[:head].all())
    seconds[(cold != state) & ((np.arange(len(cold)) < head) | (cold[head:] == state).any())] = NAN
    base = timings.by_run(seconds)[: timings.run_of[head - 1] + 1]

    length = float(robust.zeroed(robust.median(robust.latest(base[:, :1], 2 * limits.min_runs + 1))[0]))
    scale = max(length, least_job_seconds(history, limits) / np.expm1(timings.least_size))
    record = read_record(base, scale=scale, least_size=timings.least_size, settled_runs=limits.min_runs)
    whole = (record.older >= NEARLY_ALL * record.older[0]) & (robust.count(base) < SIDE_RUNS)
    by_luck = whole | np.append(False, fetching_steps(history)[steps])
    offsets: Floats = np.zeros(base.shape[1])
    peer_sizes: Floats = np.empty((0, base.shape[1]))
    if peers and not state:
        own = np.column_stack(
            [job_seconds(peers.history), peers.seconds_of(history.items[steps], peers.history.cost())]
        )
        excess = peers.excess(own, record)
        offsets = _in_the_same_items(peers.offset(excess, record), excess, timings, head, peers)
        peer_sizes = size_of(record.older + excess, record.older + offsets, scale + offsets[0])
    typical = robust.median(seconds[head:])
    level = record.expected(typical - offsets)
    usual = with_offset(level, offsets, typical)
    offsets = robust.zeroed(usual - level)
    sizes = size_of(seconds[head:], usual, scale + offsets[0])
    nearest = np.fmin(np.abs(sizes), np.inf).argmin(axis=0)[None]
    size, took = (np.take_along_axis(values, nearest, 0)[0] for values in (sizes, seconds[head:]))
    size = np.where(robust.lowest(sizes * np.sign(size)) > 0, size, 0)
    return WholeJob(
        steps,
        np.fmax(record.floor, LUCK * by_luck),
        np.fmax(MARGIN * np.fmax(record.least, LUCK * by_luck), LINE_DEVIATIONS * robust.deviation(record.sizes, 0)),
        record,
        usual,
        offsets,
        took,
        size,
        int(robust.count(sizes)[0]),
        peer_sizes,
        float(robust.highest(base[:, 0])),
    )


def _in_the_same_items(offsets: Floats, excess: Floats, timings: Timings, head: int, peers: Peers) -> Floats:
    """Pull requests whose totals agree, each for a test or a step of its own, have nothing in common."""
    if not offsets.any():
        return offsets

    def scattered(parts: Floats) -> float:
        recent = parts[-RECENT_PULLS:]
        return float(np.median(np.nansum(recent, axis=1)) - np.nansum(robust.median(recent)))

    history = timings.history
    fine = np.flatnonzero(history.at_level(Level.FINE))
    usual = robust.median(history.cost()[:head][-FEW_RUNS:, fine])
    apart = np.full(len(offsets), scattered(peers.seconds_of(history.items[fine], peers.history.cost()) - usual))
    apart[0] = max(apart[0], scattered(excess[:, 1:]), key=abs)
    return np.where(apart * offsets >= offsets**2 / 2, 0, offsets)


def movements_of(job: WholeJob, timings: Timings, peers: Peers | None) -> dict[tuple[int, int], Movement]:
    """By position in the job's arrays, and sign."""
    names = [WALL, *(f"step:{timings.history.names[column]}" for column in job.steps.tolist())]
    runs, pulls = run_keys(timings), peers.keys if peers else []
    movements = {}
    for sign in (1, -1):
        # A series that often jumps up may have a level that is too high, so those jumps count against a fall too.
        toward = np.positive if sign > 0 else np.abs
        past = jumps(toward(job.record.sizes), runs, timings.least_size)
        past_pulls = jumps(toward(job.peer_sizes), pulls, timings.least_size)
        for position in np.flatnonzero(~np.isnan(job.usual)).tolist():
            movements[position, sign] = Movement(
                key=names[position],
                sign=sign,
                size=round(max(sign * float(job.sizes[position]), 0), 3),
                floor=round(float(job.floors[position]), 3),
                least_line=round(float(job.lines[position]), 3),
                past=past[position],
                # Where the base is steady, other pull requests' jumps are their own doing.
                past_pulls=past_pulls[position] if len(past[position]) > 1 else {},
                minor=bool(position and job.usual[position] < MAIN_WORK_SHARE * job.usual[0]),
                seconds=round(float(job.usual[position]), 1),
            )
    return movements


def run_keys(timings: Timings) -> list[str]:
    """What a run is called in every job's movements."""
    points = [timings.history.points[start] for start in timings.starts.tolist()]
    return [str(point.run or point.sha[:12]) for point in points]


def jumps(sizes: Floats, keys: list[str], least_size: float) -> list[dict[str, float]]:
    """For each column, its sizes from the least on, by the key of their row."""
    found: list[dict[str, float]] = [{} for _ in range(sizes.shape[1])]
    rows, columns = np.nonzero(sizes >= least_size)
    for row, column, size in zip(rows.tolist(), columns.tolist(), sizes[rows, columns].tolist(), strict=True):
        found[column][keys[row]] = round(size, 3)
    return found
