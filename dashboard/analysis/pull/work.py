"""What the compiler's work settles about a pull request, however noisy its runner."""

from dataclasses import replace

import numpy as np

from dashboard.analysis.model.environment import differences
from dashboard.analysis.pull.breakdown import ItemSeconds
from dashboard.analysis.pull.candidates import Inquiry
from dashboard.analysis.pull.draft import ITEMS, Candidate
from dashboard.analysis.stats import robust
from dashboard.analysis.stats.amounts import SEVERAL_ITEMS
from dashboard.analysis.timings.fit import Timings
from dashboard.analysis.timings.work import CompileWork, read_work
from ingest.schema.kinds import Level


def work_of_pull(timings: Timings, head: int) -> CompileWork:
    """The same work may well take longer on a runner, or with a tool, that the pull request chose."""
    history = timings.history
    work = read_work(history, head - 1, head, np.flatnonzero(history.at_level(Level.FINE)))
    if work.same.any() and not all(d.by_luck for d in differences(history.points[:head], history.points[head:])):
        return replace(work, same=np.zeros_like(work.same))
    return work


def split_by_work(totals: ItemSeconds, work: CompileWork) -> ItemSeconds:
    """Of an item whose work is known, the rest of the difference is its cache's or its runner's."""
    if not work.known:
        return totals
    own, compared = robust.zeroed(work.after - work.before), ~np.isnan(totals.alike)
    cache = np.where(work.settled & ~compared & (totals.cache != 0), totals.cache - own, totals.cache)
    runner = np.where(work.settled, totals.after - totals.before - cache - own, totals.runner)
    if (work.more | work.less).sum() >= SEVERAL_ITEMS:  # what items have in common is then no measure of the runner
        runner = np.where(work.settled, runner, 0)
    return replace(totals, cache=cache, runner=robust.zeroed(runner))


def work_candidates(inquiry: Inquiry) -> list[Candidate]:
    work, found = inquiry.work, []
    if not work.known:
        return []
    for which, sign, doubt in ((work.more, 1, ""), (work.less, -1, ""), (work.unclear, 1, "more CPU time")):
        if change := work.change(inquiry.timings, which & ~inquiry.told):
            candidate = inquiry.candidate(ITEMS, sign, change, repeated=True)
            found.append(replace(candidate, by_work=True, doubt=candidate.doubt or doubt))
    return found
