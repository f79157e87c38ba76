"""A header that most of a build's files parse anew. Clang's time traces tell."""

import re
from collections.abc import Iterator
from statistics import fmean

import numpy as np

from dashboard.analysis.model.history import History
from dashboard.analysis.stats.robust import Floats
from dashboard.models import Basis, Saving
from dashboard.savings.compiling import read_build
from dashboard.savings.leads import Lead
from dashboard.savings.recent import RecentRuns, mean_wall
from dashboard.units import duration
from dashboard.wording.text import quote

LEAST_UNITS = 6
MOST_UNITS = 0.5  # of those that a build compiled

_PLAIN_NAME = re.compile(r"<[\w./+-]+>|[\w./+-]+")
_FOR_CCACHE = """
# ccache then needs CCACHE_SLOPPINESS=pch_defines,time_macros, and with Clang:
target_compile_options(YOUR_TARGET PRIVATE "SHELL:-Xclang -fno-pch-timestamp")"""


def find(job: RecentRuns) -> Iterator[Lead]:
    if len(job.runs[-1].jobs) > 1 or not any("header" in run.jobs[0].counts for run in job.detailed):
        return
    history = job.history
    if not (large := _large_builds(history)):
        return
    seconds, units = _header_figures(history, "seconds"), _header_figures(history, "units")
    point, compiled = large[-1], _compiled(history, large[-1])
    # A header's time holds that of those it includes, so only the costliest is named.
    column = int(np.where(units[point] > MOST_UNITS * compiled, seconds[point], 0).argmax())
    if units[point, column] <= MOST_UNITS * compiled:
        return
    first = max((at for at in large if units[at, column] <= MOST_UNITS * _compiled(history, at)), default=-1) + 1
    gains = [_gain(history, at, seconds[at, column], units[at, column]) for at in range(first, len(history.points))]
    name, runs = history.names[column], job.detailed[first:]
    yield Lead(
        subject=name,
        title=f"Stop parsing {quote(name)} in every file",
        evidence=(
            f"{units[point, column]:,.0f} of the {compiled:,} files of its latest large build include it, for"
            f" {duration(float(seconds[point, column]))} of compile time in all."
        ),
        advice="Move what few files need out of it, or precompile it, so that it is parsed once.",
        lines=_precompiling(name, any(cache.tool == "ccache" for cache in runs[-1].jobs[0].caches)),
        basis=Basis.AT_MOST,
        seconds=fmean(gains),
        runner_seconds=fmean(gains),
        before=mean_wall(runs),
        since=runs[0].run.started if first else None,
    )


def since_taken(job: RecentRuns, saving: Saving) -> list[float]:
    history = job.history
    columns = [column for column, name in enumerate(history.names) if name == saving.subject]
    units = _header_figures(history, "units")[:, columns].sum(axis=1)
    mended = [job.detailed[at] for at in _large_builds(history) if units[at] <= MOST_UNITS * _compiled(history, at)]
    return job.walls_since(saving, mended.__contains__)


def _header_figures(history: History, metric: str) -> Floats:
    return np.where(history.of_kind("header"), np.nan_to_num(history.number(metric)), 0)


def _compiled(history: History, point: int) -> int:
    """A file that the cache served leaves no trace."""
    traced = np.count_nonzero(history.of_kind("unit") & (history.number("frontend_seconds")[point] > 0))
    return int(traced) or len(build.names if (build := read_build(history, point, 0)) else ())


def _large_builds(history: History) -> list[int]:
    traced = np.flatnonzero((history.present() & history.of_kind("header")).any(axis=1)).tolist()
    return [point for point in traced if _compiled(history, point) >= LEAST_UNITS]


def _gain(history: History, point: int, seconds: float, units: float) -> float:
    """It is still parsed once, and the other files wait for that."""
    if not units or not (build := read_build(history, point, 0)):
        return 0
    return max(float(min(seconds / build.work, 1) * build.wall - seconds / units), 0)


def _precompiling(name: str, with_ccache: bool) -> str:
    if not _PLAIN_NAME.fullmatch(name):
        return ""
    header = name if name.startswith(("<", "/")) else f"${{CMAKE_SOURCE_DIR}}/{name}"
    for_cxx = f'"$<$<COMPILE_LANGUAGE:CXX>:{header.replace(">", "$<ANGLE-R>")}>"'
    return f"target_precompile_headers(YOUR_TARGET PRIVATE {for_cxx})" + _FOR_CCACHE * with_ccache
