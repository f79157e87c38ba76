"""Headers that most of a build's units parse anew, and that do not change."""

import re
from collections.abc import Iterator
from dataclasses import replace

from dashboard.analysis.includes.costs import has_precompiled_header
from dashboard.models import Basis, Saving
from dashboard.savings.includes import in_a_run, includes_of, lead_of
from dashboard.savings.leads import Lead
from dashboard.savings.recent import RecentRuns
from dashboard.wording import includes as wording

_PLAIN_NAME = re.compile(r"<[\w./+-]+>|[\w./+-]+")
_FOR_CCACHE = """
# ccache then needs CCACHE_SLOPPINESS=pch_defines,time_macros, and with Clang:
target_compile_options(YOUR_TARGET PRIVATE "SHELL:-Xclang -fno-pch-timestamp")"""


def find(job: RecentRuns) -> Iterator[Lead]:
    if (found := includes_of(job)) and (headers := found.costs.precompilable):
        cpu = in_a_run(sum(header.seconds for header in headers), sum(header.paid_seconds for header in headers))
        lead = lead_of(job, found, wording.precompile(found.costs), cpu, Basis.AT_MOST)
        with_cache = job.runs[-1].jobs[0].cache_hits is not None
        yield replace(lead, lines=_cmake_lines([header.name for header in headers], with_cache))


def since_taken(job: RecentRuns, saving: Saving) -> list[float]:
    built = [column for column, name in enumerate(job.history.names) if has_precompiled_header([name])]
    mended = [run for run, has in zip(job.detailed, job.history.present()[:, built], strict=True) if has.any()]
    return job.walls_since(saving, mended.__contains__)


def _cmake_lines(names: list[str], with_cache: bool) -> str:
    if not all(map(_PLAIN_NAME.fullmatch, names)):
        return ""
    paths = [name.replace(">", "$<ANGLE-R>") if name[0] == "<" else f"${{CMAKE_SOURCE_DIR}}/{name}" for name in names]
    for_cxx = "".join(f'\n  "$<$<COMPILE_LANGUAGE:CXX>:{path}>"' for path in paths)
    return f"target_precompile_headers(YOUR_TARGET PRIVATE{for_cxx})" + _FOR_CCACHE * with_cache
