"""A long job whose tests all run on one machine."""

from collections.abc import Iterator
from functools import partial
from itertools import pairwise

from dashboard.analysis.detectors.shards.plan import UnshardedJob
from dashboard.analysis.stats.amounts import FEW_RUNS
from dashboard.models import Basis, Saving
from dashboard.savings.durations import is_pytest, plan_of
from dashboard.savings.edits import adding_shards
from dashboard.savings.leads import Lead
from dashboard.savings.lines import split_flags
from dashboard.savings.recent import RecentRuns, mean_wall, wall
from dashboard.savings.sums import Sum
from dashboard.units import counted, duration
from dashboard.wording.text import quote

LONG_SECONDS = 300
COUNTS = (2, 4, 8)
# Twice the shards are advised while they take off this much more.
WORTH_SHARE, WORTH_SECONDS = 0.25, 90


def find(job: RecentRuns) -> Iterator[Lead]:
    runs = [run for run in job.runs[-FEW_RUNS:] if len(run.jobs) == 1]
    if len(job.runs[-1].jobs) > 1 or min(wall(runs[-1]), mean_wall(runs)) < LONG_SECONDS or job.measures("model"):
        return
    if not isinstance(whole := plan_of(job), UnshardedJob):
        return
    walls = {count: whole.seconds_in(count) for count in (1, *COUNTS)}
    if (chosen := _advised(walls)) == 1:
        return
    options = [
        {"shards": count, "wall_seconds": round(walls[count], 1), "extra_runner_seconds": _extra(whole, count)}
        for count in COUNTS
    ]
    longest, splits = int(whole.seconds.argmax()), is_pytest(whole.names)
    evidence = (
        f"Its {counted(len(whole.names), 'test')} take {duration(walls[1] - whole.outside)} of"
        f" {duration(walls[1])}, on one machine. Each shard would repeat the other {duration(whole.outside)}."
    )
    if whole.outside + whole.seconds[longest] >= walls[COUNTS[-1]]:
        evidence += f" None can be quicker than {quote(whole.names[longest])}, at {duration(whole.seconds[longest])}."
    how = "Install pytest-split, and commit `.test_durations`." if splits else "Deal the tests out by their durations."
    yield Lead(
        title=f"Run its tests in {chosen} shards",
        evidence=evidence,
        advice=(
            f"{how} Put the shard in any cache key and artifact name. This needs {chosen} free runners at once. The"
            " job's name changes, so update any required check."
        ),
        lines=_matrix(chosen, splits),
        basis=Basis.ESTIMATED,
        edit=partial(adding_shards, chosen) if splits else None,
        sum=Sum.of(walls[1], "on one machine").minus(walls[chosen], f"for the slowest of {chosen} shards"),
        runner_sum=Sum.of(-whole.outside, "outside tests").times(
            chosen - 1, "new shards" if chosen > 2 else "new shard"
        ),
        runs=runs,
        before=walls[1],
        facts={"options": options, "shards": chosen, "durations": True},
    )


def since_taken(job: RecentRuns, saving: Saving) -> list[float]:
    return job.walls_since(saving, lambda run: len(run.jobs) > 1)


def _advised(walls: dict[int, float]) -> int:
    for fewer, more in pairwise(walls):
        if walls[fewer] - walls[more] < max(WORTH_SHARE * walls[fewer], WORTH_SECONDS):
            return fewer
    return COUNTS[-1]


def _extra(whole: UnshardedJob, shards: int) -> float:
    return round((shards - 1) * whole.outside, 1)


def _matrix(shards: int, splits: bool) -> str:
    matrix = f"strategy:\n  fail-fast: false\n  matrix:\n    shard: {list(range(1, shards + 1))}"
    return f"{matrix}\nsteps:\n  - run: pytest {split_flags(shards)}" if splits else matrix
