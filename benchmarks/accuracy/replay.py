"""Verdicts on an outside history, in the form that `load` reads.

Its own pull requests have no known answer, so each run of its branch also comes back as two that do. One is the run as
it was, less the jobs whose level changed for good around it. In the other, one of those jobs takes half as long again.
"""

import gzip
import json
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from io import BytesIO
from pathlib import Path
from statistics import median

from ingest.schema.results import Json

FIRST_RUN = 15
SIDE_RUNS = 6
SAME_LEVEL = 1.1
SLOWED_BY = 0.5
SHORTEST_JOB_SECONDS = 300
VERDICTS = ("regression", "inconclusive", "neutral", "improvement")

Run = dict[str, Json]  # by job name


def score(path: Path) -> dict[str, Counter[str]]:
    """The verdicts of each sort of pull request. Django must be set up, with an empty database."""
    with (gzip.open if path.suffix == ".gz" else open)(path, "rt", encoding="utf-8") as lines:
        jobs = [json.loads(line) for line in lines]
    on_branch = [job for job in jobs if not job.get("pull")]
    made = list(_made_up(_runs(on_branch)))
    verdicts = _judge("replay/made-up", [*on_branch, *(job for _, pull in made for job in pull)])
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    for sort, pull in made:
        counts[sort][verdicts[pull[0]["pull"]]] += 1
    if len(on_branch) < len(jobs):
        failed = {job.get("pull") for job in jobs if job.get("conclusion", "success") != "success"}
        own = _judge("replay/own", jobs)
        counts["Its own, where every job passed"].update(own[number] for number in own.keys() - failed)
    return counts


def _runs(jobs: Iterable[Json]) -> list[Run]:
    runs: dict[object, Run] = defaultdict(dict)
    for job in sorted(jobs, key=lambda job: job["started"]):
        if job.get("seconds") and job.get("measurements") and job.get("conclusion", "success") == "success":
            runs[job["run"]][job["job"]] = job
    return list(runs.values())


def _made_up(runs: list[Run]) -> Iterator[tuple[str, list[Json]]]:
    for index in range(FIRST_RUN, len(runs) - SIDE_RUNS + 1):
        before, after = runs[index - SIDE_RUNS : index], runs[index : index + SIDE_RUNS]
        steady = [job for name, job in sorted(runs[index].items()) if _same_level(name, before, after)]
        if not (long := [job for job in steady if job["seconds"] >= SHORTEST_JOB_SECONDS]):
            continue
        slowed = [_slowed(job) if job is long[index % len(long)] else job for job in steady]
        base = next(iter(runs[index - 1].values()))["sha"]
        for number, sort, own in ((2 * index, "Unchanged", steady), (2 * index + 1, "One job slowed by half", slowed)):
            place = {"pull": number, "run": number, "sha": f"pull{number}", "base_sha": base, "event": "pull_request"}
            yield sort, [job | place | {"branch": f"topic-{number}"} for job in own]


def _same_level(name: str, before: list[Run], after: list[Run]) -> bool:
    sides = [[run[name]["seconds"] for run in side if name in run] for side in (before, after)]
    return all(sides) and max(map(median, sides)) <= SAME_LEVEL * min(map(median, sides))


def _slowed(job: Json) -> Json:
    """In its longest item."""
    extra, (longest, *rest) = SLOWED_BY * job["seconds"], sorted(job["measurements"], key=lambda row: -row["seconds"])
    return job | {
        "seconds": job["seconds"] + extra,
        "measurements": [longest | {"seconds": longest["seconds"] + extra}, *rest],
    }


def _judge(name: str, jobs: list[Json]) -> dict[int, str]:
    from dashboard.reports.pulls import read_reports
    from ingest.schema.history_file import load_history
    from ingest.work import settle

    # Made-up pull requests take the low run numbers.
    renumbered = (
        job | {"repo": name, "run": job["run"] + (0 if job["sha"].startswith("pull") else 10**6)} for job in jobs
    )
    [repository] = load_history(BytesIO("".join(json.dumps(job) + "\n" for job in renumbered).encode()))
    settle(repository)
    numbers = sorted({job["pull"] for job in jobs if job.get("pull")})
    return {number: report.verdict for number, report in read_reports(repository, numbers).items()}
