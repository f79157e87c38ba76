"""One job's totals, run by run."""

from dataclasses import replace

import pandas as pd

from dashboard.facts.recipes import Recipe, cache_recipe
from dashboard.facts.uncached import needing_a_cache
from dashboard.models import PullComparison
from dashboard.queries.shared.scope import Scope
from dashboard.queries.shared.trends import Trend
from ingest.models import Stream

NOTABLE_QUEUE_SECONDS = 30


def job_trends(runs: pd.DataFrame) -> dict[str, Trend]:
    """From `by_run`."""
    wall, compiling, queued, hit_rate = Trend.of_columns(runs[["wall", "compile", "queued", "hit_rate"]].to_numpy())
    return {
        "wall": wall,
        "compile": compiling,
        "cold_build": Trend.of(runs["cold_build"].tolist()).exact,
        "queued": replace(queued, least_seconds=NOTABLE_QUEUE_SECONDS),
        "hit_rate": replace(hit_rate, is_rate=True),
    }


def latest_unfinished(runs: pd.DataFrame) -> int:
    """How many of the latest runs, in a row, did not end well."""
    return int((~runs["finished"][::-1]).cummin().sum())


def caching_recipe(scope: Scope, stream: Stream) -> Recipe | None:
    if not (job := needing_a_cache(scope.repository, scope.branch).get(stream.pk)):
        return None
    return cache_recipe(job)


def sensitivity(stream: Stream) -> PullComparison | None:
    """The latest verdict on this job that says how small a change one run can show."""
    judged = stream.comparisons.filter(smallest_change__isnull=False, past_runs__gt=1).order_by("-head_run__position")
    return judged.only("stream", "pull", "smallest_change", "past_runs", "past_runs_flagged").first()
