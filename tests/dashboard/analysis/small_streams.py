"""Small histories written out run by run, for the detectors' tests."""

import hashlib
import random
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta

from dashboard.analysis.model.building import build_history
from dashboard.analysis.model.context import Context
from dashboard.analysis.model.history import JobFacts, Point
from dashboard.analysis.timings.fit import fit_timings
from ingest.schema.catalogue import Catalogue
from ingest.schema.columns import Columns
from ingest.schema.results import Measurement

START = datetime(2026, 3, 2, tzinfo=UTC)


def sha(label):
    return hashlib.sha1(str(label).encode()).hexdigest()


def job(rows, name="test", **facts):
    """A job as `Stream.add` takes it."""
    return JobFacts(name, **{"conclusion": "success"} | facts), rows


def timed(seconds, **fields):
    return [Measurement("test", name, "passed", value, **fields) for name, value in seconds.items()]


def build(seconds, cores=8, link=3.0, **facts):
    """A job whose units start in the order given, each on the first free core, before one link."""
    free, rows = [0.0] * cores, []
    for name, length in seconds.items():
        core = free.index(min(free))
        rows.append(Measurement("unit", name, None, length, start=free[core]))
        free[core] += length
    if link:
        rows.append(Measurement("unit", "bin/app", None, link, start=max(free)))
    return job(rows, "build", **{"seconds": max(free) + link + 20} | facts)


@dataclass
class Stream:
    points: list = field(default_factory=list)
    measured: list = field(default_factory=list)
    catalogue: Catalogue = field(default_factory=Catalogue)
    head: int | None = None

    @classmethod
    def of(cls, runs):
        """Each run is a job, or a list of them."""
        stream = cls()
        for jobs in runs:
            stream.add(jobs)
        return stream

    def add(self, jobs, **facts):
        jobs, number = jobs if isinstance(jobs, list) else [jobs], len(self.points)
        defaults = {"sha": sha(number), "started": START + timedelta(hours=number), "run": 1000 + number}
        self.points.append(Point(number, jobs=[facts for facts, _ in jobs], **defaults | {"branch": "main"} | facts))
        self.measured.append([Columns.from_measurements(rows, self.catalogue.add(rows)) for _, rows in jobs])
        return self

    def rerun(self, jobs):
        last = self.points[-1]
        return self.add(jobs, sha=last.sha, run=last.run, attempt=last.attempt + 1, pull=last.pull, branch=last.branch)

    def pull(self, jobs):
        self.head = len(self.points)
        return self.add(jobs, pull=7, branch="topic", event="pull_request")

    def history(self, start=0):
        return build_history(self.points[start:], self.measured[start:], self.catalogue)

    def on_branch(self, detector, context=None):
        history = self.history()
        return detector.on_branch(history, fit_timings(history), context or Context())

    def on_pull(self, judge):
        history = self.history()
        return judge(history, self.head, fit_timings(history), Context())

    def end_of(self, event, detector, start):
        """Where a window that opens at `start` sees the event end, as a point of the whole stream."""
        window = self.history(start)
        end = detector.find_end(event, window, fit_timings(window), Context())
        return None if end is None else start + end


def jitter(seconds, seed, speed=1.0):
    rng = random.Random(str(seed))
    return {name: value * speed * rng.uniform(0.98, 1.02) for name, value in seconds.items()}


def spans(events):
    return [(event.first, event.end) for event in events]


def names(event):
    return [item.name for item in event.items]
