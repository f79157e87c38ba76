import json
import random
from dataclasses import asdict

import pytest

from dashboard.analysis.detectors.builds import bottlenecks, splits
from dashboard.analysis.detectors.caches.reasons import explain_miss
from dashboard.analysis.detectors.failures import streaks
from dashboard.analysis.detectors.graph_breaks import rises
from dashboard.analysis.detectors.shards import slow_shards
from dashboard.analysis.detectors.shards.plan import plan_shards
from dashboard.analysis.model.context import Context
from dashboard.analysis.model.moves import follow_moves
from dashboard.analysis.timings.fit import fit_timings
from dashboard.findings.content import content_of
from ingest.schema.results import Cache, Measurement
from tests.dashboard.analysis.small_streams import Stream, job

NAMES = ["a::t", "b::t", "x.cpp.o", "x_0.cpp.o", "x_1.cpp.o", "y.o", "app", "1", "."]
DETECTORS = (bottlenecks, streaks, rises, slow_shards)


def odd_job(rng, kinds, shard):
    """Every field is missing, zero or huge now and then."""
    pick = rng.choice
    rows = [
        Measurement(
            pick(kinds),
            name,
            pick([None, "passed", "passed", "failed", "timeout", "skipped"]),
            pick([None, 0.0, 0.01, 40.0, 900.0, 1e7]),
            start=pick([None, 0.0, 0.0, 30.0]),
            graph_breaks=pick([None, 0, 0, 2]),
            details=pick([None, {"break_reasons": [{}], "message": "", "reruns": 1}]),
        )
        for name in rng.choices(NAMES, k=pick([0, 2, 9]))
    ]
    keys = [None, "", "-", "ccache-1", "ccache-2-b"]
    caches = [Cache("actions/cache", pick(["hit", "partial", "miss", None]), pick(keys), pick(keys))] * pick([0, 1, 2])
    facts = {"seconds": pick([None, 0.0, 50.0, 2000.0]), "conclusion": pick(["success"] * 8 + ["failure", "cancelled"])}
    return job(rows, f"job {shard}", shard=shard, caches=caches, **facts)


def odd_stream(rng):
    stream, kinds = Stream(), rng.choice([["test"], ["unit"], ["unit"], ["step"], ["test", "unit", "model", "step"]])
    layouts = rng.choice([[[None]], [[1, 2]], [[None], [1, 2], [2], [0, 1, 2]]])
    for point in range(rng.choice([1, 2, 5, 12])):
        add = stream.rerun if point and rng.random() < 0.2 else stream.add
        add([odd_job(rng, kinds, shard) for shard in rng.choice(layouts)])
    return stream


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("seed", range(80))
def test_events_are_in_order_and_fit_to_store_whatever_was_measured(seed):
    history, context = follow_moves(odd_stream(random.Random(seed)).history()), Context()
    timings, head = fit_timings(history), int(history.run_starts()[-1])
    events = splits.on_branch(history, timings, context) + splits.judge_splits(history, head, timings, context)
    for detector in DETECTORS:
        found = detector.on_branch(history, timings, context)
        ends = {detector.find_end(event, history, timings, context) for event in found}
        assert ends <= {None, *range(len(history.points))}
        events += found + detector.on_pull(history, head, timings, context)
    for event in events:
        assert 0 <= event.first < (len(history.points) if event.end is None else event.end)
    plan, reason = plan_shards(history, timings), explain_miss(history, [(head, 0)], context)
    json.dumps([*map(content_of, events), plan and asdict(plan), reason], allow_nan=False)
