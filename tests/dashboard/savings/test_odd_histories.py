"""Whatever is missing or changes from run to run, savings are worked out and promise no more than there is."""

from random import Random

import pytest

from tests.dashboard.savings.histories import FILES, at, build, compiling, listed, plain, suite
from tests.support.builders import load

HEADER = {"kind": "header", "name": "all.h", "seconds": 300, "units": 24}
CACHES = [[], [], [{"tool": "ccache", "hits": 0, "misses": 9}], [{"tool": "ccache", "hits": 9, "misses": 0}]]
CACHES += [[{"tool": "actions/cache", "state": state, "key": "ccache", "bytes": 2**30}] for state in ("hit", "miss")]


def odd_job(random, index, name):
    long = build(index, seconds={FILES[0]: 400.0})
    record = random.choice([build(index, cores=1), long, compiling(index), suite(index), plain(index, name, 0)])
    record["measurements"] += random.choice([[], [dict(HEADER)], [{"kind": "step", "name": "Restore cache"}]])
    for field in random.sample(["seconds", "start", "units", "outcome", "compile_seconds"], random.randrange(2)):
        for row in record["measurements"]:
            row.pop(field, None)
    return record | {
        "job": name,
        "seconds": random.choice([record["seconds"]] * 3 + [None, 0, 1]),
        "started": at(index, random.choice([0, 0, 900])),
        "queued_seconds": random.choice([None, 0, 700]),
        "conclusion": random.choice(["success"] * 6 + [None, "failure", "cancelled"]),
        "caches": random.choice(CACHES),
        "changed_files": random.choice([None, ["src/file_1.cpp"]]),
    }


@pytest.mark.parametrize("seed", range(3))
def test_any_history_gives_sound_savings(command, visitor, seed):
    random = Random(seed)
    for first in (0, 6):
        # Each job keeps its shape for a few runs, so that findings and savings arise at all.
        shapes = {name: random.random() for name in ("build", "test (1)", "test (2)")}
        load(
            odd_job(Random(shape if random.random() < 0.8 else random.random()), index, name)
            for index in range(first, first + 6)
            for name, shape in shapes.items()
        )
        for saving in listed(command):
            assert 0 < saving["seconds"] <= 900
            assert 0 <= saving["waiting_seconds"] <= saving["weekly_waiting_seconds"]
            assert "nan" not in saving["evidence"].split()
    assert visitor.get("savings/").status_code == 200
