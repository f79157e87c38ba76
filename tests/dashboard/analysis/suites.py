"""A suite of twenty tests, and shorthands for judging its runs."""

import random

from dashboard.analysis.branch import judge_branch
from dashboard.analysis.compare import compare
from dashboard.analysis.model.context import Context
from ingest.schema.results import ACTIONS_CACHE, Cache, Measurement
from tests.dashboard.analysis.small_streams import Stream, jitter, job, timed

TESTS = {f"test_{index:02}": 20.0 + 2 * index for index in range(20)}


def scaled(factor=1.0, seconds=TESTS, **each):
    return {name: value * factor * each.get(name, 1) for name, value in seconds.items()}


def calm(seed):
    return random.Random(f"calm{seed}").uniform(0.97, 1.03)


def hosted(seed):
    """Runners of three kinds, as hosted ones are."""
    rng = random.Random(f"hosted{seed}")
    return rng.choices((1.0, 1.2, 0.88), (6, 3, 1))[0] * rng.lognormvariate(0, 0.03)


def run(seed, seconds=TESTS, runners=calm, **facts):
    return job(timed(jitter(seconds, seed, runners(seed))), **facts)


def restored(hit, key="inductor-linux-v1"):
    return [Cache(ACTIONS_CACHE, "hit" if hit else "miss", key)]


def compiled(seed, rebuilt=(), seconds=TESTS, counters=True, **facts):
    """Rebuilt tests take eight times as long; when all are, the cache was lost."""
    times = jitter(scaled(seconds=seconds, **dict.fromkeys(rebuilt, 8)), seed, calm(seed))
    rows = timed(times)
    for row in rows if counters else ():
        missed = row.name in rebuilt
        row.compile_seconds, row.cache_hits, row.cache_misses = row.seconds - 1, int(not missed), int(missed)
    return job(rows, **{"caches": restored(len(rebuilt) < len(seconds))} | facts)


def steps(seed, seconds, **facts):
    rows = [Measurement("step", name, "passed", value) for name, value in jitter(seconds, seed, calm(seed)).items()]
    return job(rows, **facts)


def judged(runs, context=None):
    stream = runs if isinstance(runs, Stream) else Stream.of(runs)
    return judge_branch(stream.history(), context or Context())


def compared(base, head, *reruns):
    stream = Stream.of(base).pull(head)
    for again in reruns:
        stream.rerun(again)
    comparison = compare(stream.history(), stream.head, Context())
    assert abs(sum(comparison.breakdown.values()) - comparison.after + comparison.before) < 1e-6
    return comparison


def told(events):
    return [(event.type, event.cause, event.first, event.end) for event in events]
