"""The wall time and each step, against their own records."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from dashboard.analysis.model.cache_facts import fetching_steps
from dashboard.analysis.pull.base_record import BaseRecord, jumps_by_sign, read_base
from dashboard.analysis.pull.draft import WALL, Movement
from dashboard.analysis.pull.peers import RECENT_PULLS, Peers, with_offset
from dashboard.analysis.stats import robust
from dashboard.analysis.stats.amounts import FEW_RUNS
from dashboard.analysis.stats.records import MARGIN, Record, size_of
from dashboard.analysis.stats.robust import NAN, Floats, Ints, Mask
from dashboard.analysis.timings.fit import Timings
from dashboard.analysis.timings.whole_job import comparable_points, job_seconds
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
    base: BaseRecord
    usual: Floats  # on a pull request
    offset: Floats  # the part of that by which pull requests differ from the base
    took: Floats  # in the attempt that came nearest to the usual; NaN if none ran to its end
    sizes: Floats
    attempts: int
    peer_sizes: Floats

    @property
    def record(self) -> Record:
        return self.base.record

    @cached_property
    def rise(self) -> float:
        """In seconds."""
        rise = float(self.took[0] - self.usual[0])
        return 0.0 if math.isnan(rise) else rise

    @cached_property
    def inherited(self) -> bool:
        """The last base commits moved the job this far already."""
        return not self.record.settled[0] and math.isclose(
            self.usual[0] - self.offset[0], self.record.young[0], rel_tol=1e-5
        )

    def moved(self, sign: int) -> bool:
        """Beyond the job's everyday scatter."""
        return bool(sign * self.sizes[0] >= self.record.floor[0])


def read_whole_job(timings: Timings, head: int, peers: Peers | None) -> WholeJob:
    history = timings.history
    steps = history.at_level(Level.STEP).nonzero()[0]
    seconds = np.concatenate([job_seconds(history)[:, None], history.cost()[:, steps]], axis=1, dtype=np.float64)
    seconds[~comparable_points(history)] = NAN
    ran_cold = _keep_one_state(seconds, timings.cold_points, head)
    base, attempts = read_base(timings, timings.by_run(seconds)[: timings.run_of[head - 1] + 1]), seconds[head:]
    record, typical = base.record, robust.median(attempts)

    offsets: Floats = np.zeros(len(typical))
    peer_sizes: Floats = np.empty((0, len(typical)))
    if peers and not ran_cold:
        own = job_seconds(peers.history)[:, None], peers.seconds_of(history.items[steps], peers.history.cost())
        excess = peers.excess(np.concatenate(own, axis=1), record)
        offsets = _in_the_same_items(peers.offset(excess, record), excess, timings, head, peers)
        peer_sizes = size_of(record.older + excess, record.older + offsets, record.scale + offsets[0])
    usual = level = record.expected(typical - offsets)
    if offsets.any():
        usual = with_offset(level, offsets, typical)
        offsets = robust.zeroed(usual - level)
    sizes = size_of(attempts, usual, record.scale + offsets[0])
    size, took = _nearest(sizes, attempts)
    luck = LUCK * base.barely_known
    luck[1:][fetching_steps(history)[steps]] = LUCK
    floors = np.fmax(record.floor, luck)
    lines = np.fmax(MARGIN * np.fmax(record.least, luck), LINE_DEVIATIONS * base.deviation)
    finished = int(robust.count(sizes[:, 0]))
    return WholeJob(steps, floors, lines, base, usual, offsets, took, size, finished, peer_sizes)


def _keep_one_state(seconds: Floats, cold: Mask, head: int) -> bool:
    """Whether that is cold. A cold attempt is held against the base's cold runs, if it has any, and no warm re-run
    takes its place."""
    if not cold.any():
        return False
    state = bool(cold[head:].any() and cold[:head].any()) or bool(cold[:head].all())
    seconds[(cold != state) & ((np.arange(len(cold)) < head) | (cold[head:] == state).any())] = NAN
    return state


def _nearest(sizes: Floats, seconds: Floats) -> tuple[Floats, Floats]:
    """Of each series, the attempt that came nearest to the usual. Its size is 0 unless all went the same way."""
    if len(sizes) == 1:
        return robust.zeroed(sizes[0]), seconds[0]
    nearest = np.fmin(np.abs(sizes), np.inf).argmin(axis=0)[None]
    size, took = (robust.pick(values, nearest)[0] for values in (sizes, seconds))
    return np.where(robust.lowest(sizes * np.sign(size)) > 0, size, 0), took


def _in_the_same_items(offsets: Floats, excess: Floats, timings: Timings, head: int, peers: Peers) -> Floats:
    """Pull requests whose totals agree, each for a test or a step of its own, have nothing in common."""
    if not offsets.any():
        return offsets

    def scattered(parts: Floats) -> float:
        recent = parts[-RECENT_PULLS:]
        return float(robust.median(robust.zeroed(recent).sum(axis=1))) - robust.total(robust.median(recent))

    history, apart = timings.history, np.zeros(len(offsets))
    if len(fine := history.at_level(Level.FINE).nonzero()[0]):
        usual = robust.median(history.cost()[:head][-FEW_RUNS:, fine])
        apart += scattered(peers.seconds_of(history.items[fine], peers.history.cost()) - usual)
    apart[0] = max(apart[0], scattered(excess[:, 1:]), key=abs)
    return np.where(apart * offsets >= offsets**2 / 2, 0, offsets)


def movements_of(job: WholeJob, timings: Timings, peers: Peers | None) -> dict[tuple[int, int], Movement]:
    """By position in the job's arrays, and sign."""
    names = [WALL, *(f"step:{timings.history.names[column]}" for column in job.steps.tolist())]
    of_pulls = jumps_by_sign(job.peer_sizes, peers.keys if peers else [], timings.least_size)
    figures, usual = np.array([job.sizes, job.floors, job.lines]).T.round(3).tolist(), job.usual.tolist()
    movements = {}
    for sign, past in job.base.jumps.items():
        for position, (size, floor, line) in enumerate(figures):
            if not math.isnan(usual[position]):
                movements[position, sign] = Movement(
                    key=names[position],
                    sign=sign,
                    size=max(sign * size, 0),
                    floor=floor,
                    least_line=line,
                    past=past[position],
                    # Where the base is steady, other pull requests' jumps are their own doing.
                    past_pulls=of_pulls[sign][position] if len(past[position]) > 1 else {},
                    minor=bool(position) and usual[position] < MAIN_WORK_SHARE * usual[0],
                    seconds=round(usual[position], 1),
                )
    return movements
