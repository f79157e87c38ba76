"""What each job gives, what could not be read, and what would give more."""

import re
from dataclasses import dataclass
from functools import cache
from importlib.resources import files

from django.db.models import OuterRef, Q, Subquery
from django.db.models.functions import Coalesce

from dashboard.analysis.model.cache_facts import is_compiler_cache
from dashboard.queries.shared.snapshots import with_names
from dashboard.queries.shared.uncached import needing_a_cache
from ingest.models import Job, Repository, Run, SeenRun, Stream, Upload
from ingest.schema.conclusions import ENDED_WELL
from ingest.schema.kinds import KINDS
from ingest.store import Origin

RECENT_RUNS = 100
RECENT_UPLOADS = 50
WARNED_JOBS = 300

_TORCH = re.compile("torch", re.I)
_RUST = re.compile(r"rust|cargo", re.I)
_BUILD = re.compile(r"build|compil|cmake|ninja|clang|gcc|msvc|ccache", re.I)
_TEST = re.compile(r"test", re.I)


@dataclass(frozen=True)
class Recipe:
    slug: str
    title: str
    gives: str

    @property
    def text(self) -> str:
        return _read_recipe(self.slug)


PYTEST = Recipe(
    "pytest-inductor",
    "pytest with a persisted Inductor cache",
    "Each test's time, compile time, cache hits, graph breaks and recompiles.",
)
CMAKE = Recipe(
    "cmake-ninja-ccache", "CMake with ninja and ccache", "Each file's time, the build's timeline and the hit rate."
)
CARGO = Recipe("cargo", "cargo", "Each crate's time and the build's timeline.")
NIGHTLY = Recipe("nightly-benchmark", "A nightly benchmark", "Each model's compile time, and the versions in use.")
RECIPES = (PYTEST, CMAKE, CARGO, NIGHTLY)


@dataclass(frozen=True)
class Advice:
    text: str
    anchor: str


@dataclass
class Coverage:
    """What a stream's latest successful job gave; of a sharded one, that shard."""

    stream: Stream
    job: Job
    needs_a_cache: bool

    @property
    def counts(self) -> list[tuple[str, int]]:
        return [(kind, self.job.counts[kind]) for kind in KINDS if kind in self.job.counts]

    @property
    def has_compile_time(self) -> bool:
        return self.job.compile_seconds is not None

    @property
    def has_cache(self) -> bool:
        return self.job.cache_hits is not None or any(map(is_compiler_cache, self.job.caches))

    @property
    def advice(self) -> Advice | None:
        job, counts = self.job, self.job.counts
        words = " ".join([job.name, *job.environment, *(cache.key or cache.tool for cache in job.caches)])
        if "model" in counts:
            return None if job.environment else Advice("Print dependency versions in the log", NIGHTLY.slug)
        if "test" in counts and not self.has_compile_time and _TORCH.search(words):
            return Advice("Add the pytest plugin for compile times", PYTEST.slug)
        if self.needs_a_cache:
            recipe = PYTEST if "unit" not in counts else CARGO if _RUST.search(words) else CMAKE
            return Advice("Keep its compile cache between runs", recipe.slug)
        if counts.keys() - {"step"}:
            return None
        if _TEST.search(job.name):
            return Advice("Upload a JUnit report for each test's time", "junit")
        if _RUST.search(words):
            return Advice("Upload cargo's timings for each crate's time", CARGO.slug)
        return Advice("Upload .ninja_log for each file's time", CMAKE.slug) if _BUILD.search(words) else None


@dataclass
class Note:
    """Something that was left out, however often. `run` is the latest that it happened in."""

    what: str
    why: str
    run: Run | None
    count: int = 1


def coverage(repository: Repository) -> list[Coverage]:
    """Each stream's latest job that ended well, or else its latest."""
    own = Job.objects.filter(job_name=OuterRef("pk")).order_by("-started").values("pk")
    good = own.filter(conclusion__in=ENDED_WELL)
    latest = repository.job_names.annotate(job=Coalesce(Subquery(good[:1]), Subquery(own[:1])))
    jobs = with_names(Job.objects.filter(pk__in=latest.values("job")))
    ranked = sorted(jobs, key=lambda job: (job.conclusion in ENDED_WELL, job.started, job.pk))
    needing = needing_a_cache(repository, repository.default_branch)
    by_stream = {
        job.job_name.stream_id: Coverage(job.job_name.stream, job, job.job_name.stream_id in needing) for job in ranked
    }
    return sorted(by_stream.values(), key=lambda row: (row.stream.workflow, row.stream.name))


def left_out(repository: Repository) -> tuple[list[Note], list[Note]]:
    """In the latest runs and uploads: what could not be read or joined, and what filters skipped."""
    runs = {run.pk: run for run in repository.runs.order_by("-position", "-attempt")[:RECENT_RUNS]}
    warned = Q(*(Q(**{f"parts__{source}__has_key": "warnings"}) for source in Origin), _connector=Q.OR)
    jobs = Job.objects.filter(warned, run__in=list(runs)).select_related("job_name").defer("job_name__signature")
    uploads = Upload.objects.filter(repository=repository, job=None).order_by("-pk").values_list("warnings", flat=True)
    problems = [Note(run.workflow or "Run", str(warning), run) for run in runs.values() for warning in run.warnings]
    for job in jobs.order_by("-run__position")[:WARNED_JOBS]:
        problems += [Note(job.name, warning, runs[job.run_id]) for warning in job.warnings]
    problems += [Note("An upload", warning, None) for warnings in uploads[:RECENT_UPLOADS] for warning in warnings]
    skipped = [
        Note(f"{entry.get('kind', '')} {entry.get('name', '')}", entry.get("reason", ""), run)
        for run in runs.values()
        for entry in run.skipped
    ]
    return _counted(problems), _counted(skipped) + _filtered_workflows(repository)


def _filtered_workflows(repository: Repository) -> list[Note]:
    """Their runs are never stored, so they are known only from sync's own list."""
    seen = repository.seen_runs.filter(state=SeenRun.State.FILTERED).order_by("-created_at")[:RECENT_RUNS]
    names = seen.values_list("facts__workflow", flat=True)
    return _counted([Note(f"workflow {name}", "The workflow filter leaves it out.", None) for name in names])


def _counted(notes: list[Note]) -> list[Note]:
    first: dict[tuple[str, str], Note] = {}
    for note in notes:
        if (known := first.setdefault((note.what, note.why), note)) is not note:
            known.count += 1
    return sorted(first.values(), key=lambda note: -note.count)


@cache
def _read_recipe(slug: str) -> str:
    return (files("dashboard") / "recipes" / f"{slug}.yml").read_text(encoding="utf-8")
