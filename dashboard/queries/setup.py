"""What each job gives, what could not be read, and what would give more."""

import re
from dataclasses import dataclass

import numpy as np
from django.db.models import OuterRef, Q, Subquery
from django.db.models.functions import Coalesce

from dashboard.analysis.model.cache_facts import fetching_steps, is_compiler_cache
from dashboard.facts.recipes import CARGO, CMAKE, JAX, JAX_WORDS, NIGHTLY, PYTEST, RUST_WORDS, Recipe, cache_recipe
from dashboard.facts.snapshots import Snapshot, read_history, with_names
from dashboard.facts.uncached import needing_a_cache
from dashboard.units import counted
from ingest.models import Job, Repository, Run, SeenRun, Stream, Upload
from ingest.schema.conclusions import ENDED_WELL
from ingest.schema.kinds import KINDS, Level, summed_level
from ingest.store import Origin, load_catalogue

RECENT_RUNS = 100
RECENT_UPLOADS = 50
WARNED_JOBS = 300

_REFUSED_OPTION = "unsupported compiler option"
_RECORDABLE = {"ninja", "cargo", "time-trace", "ccache-log"}  # formats of a build that the recorder can follow
_TORCH = re.compile("torch", re.I)
_CMAKE = re.compile(r"cmake|ninja|meson|\bmake\b|\bccache|clang|\bg(cc|\+\+)", re.I)
_CTEST = re.compile(r"\bctest\b|\bcmake\b", re.I)
_BUILD = re.compile(r"build|compil", re.I)
_TEST = re.compile(r"test|\b[tn]ox\b|\bjest\b|\brspec\b", re.I)
# A step of a shorter job is not worth a look inside, unless it plainly builds or tests.
WORTH_A_LOOK_SECONDS = 60


ANY_RECIPE = "recipes"  # the anchor of them all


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
    steps: list[str]  # of a job with no units: those that do its own work, longest first

    @property
    def counts(self) -> list[tuple[str, int]]:
        return [(kind, self.job.counts[kind]) for kind in KINDS if kind in self.job.counts]

    @property
    def uses_ctest(self) -> bool:
        return "ctest" in self.job.formats or any(map(_CTEST.search, self.steps))

    @property
    def has_compile_time(self) -> bool:
        return self.job.compile_seconds is not None

    @property
    def has_cache(self) -> bool:
        return self.job.cache_hits is not None or any(map(is_compiler_cache, self.job.caches))

    @property
    def advice(self) -> Advice | None:
        job, counts = self.job, self.job.counts
        words = " ".join([*self.steps, *job.environment, *(cache.key or cache.tool for cache in job.caches)])
        if "model" in counts:
            return None if job.environment else Advice("Print dependency versions in the log", NIGHTLY.slug)
        pytest_recipe = JAX if JAX_WORDS.search(words) else PYTEST
        if "test" in counts and not self.has_compile_time and (pytest_recipe is JAX or _TORCH.search(words)):
            return Advice("Add the pytest plugin for compile times", pytest_recipe.slug)
        if refused := sum((cache.uncacheable_reasons or {}).get(_REFUSED_OPTION, 0) for cache in job.caches):
            return Advice(
                f"ccache refuses an option in {counted(refused, 'call')}, and caches none of them."
                " Plain -ftime-trace does that, and the recorder does not need it",
                CMAKE.slug,
            )
        if self.needs_a_cache:
            return Advice("Keep its compile cache between runs", cache_recipe(job, words).slug)
        if "unit" in counts and "record" not in job.formats and _RECORDABLE.intersection(job.formats):
            return _record_advice(cache_recipe(job, words), "the build")
        return self._advice_from_steps(words, has_items=summed_level(counts) is Level.FINE)

    def _advice_from_steps(self, words: str, *, has_items: bool) -> Advice | None:
        """The longest step that builds or tests decides. A bare "Build" takes its tool from the rest of the log."""
        for step in self.steps:
            if _TEST.search(step) and not RUST_WORDS.search(step):
                if has_items:
                    continue
                if self.uses_ctest and "pytest" not in step:
                    return Advice(f"Run ctest with --output-junit junit.xml in “{step}”, and upload that", "junit")
                return Advice(f"Upload a JUnit report for each test's time in “{step}”", "junit")
            tools = step if RUST_WORDS.search(step) or _CMAKE.search(step) else words if _BUILD.search(step) else None
            if tools and _CMAKE.search(tools) and not RUST_WORDS.search(step):
                return _record_advice(CMAKE, f"“{step}”")
            if tools and RUST_WORDS.search(tools):
                return _record_advice(CARGO, f"“{step}”")
            if tools and not has_items:
                return Advice(f"Upload your build tool's timings, to see inside “{step}”", ANY_RECIPE)
        if has_items or (self.job.seconds or self.job.item_seconds or 0) < WORTH_A_LOOK_SECONDS:
            return None
        return Advice("If it builds or tests, upload a report to see where its time goes", ANY_RECIPE)


@dataclass
class Note:
    """Something that was left out, however often. `run` is the latest that it happened in."""

    what: str
    why: str
    run: Run | None
    count: int = 1


def _record_advice(recipe: Recipe, step: str) -> Advice:
    return Advice(f"Put compilewatch-record in front of {step}, to measure the work of each compile", recipe.slug)


def coverage(repository: Repository) -> list[Coverage]:
    """Each stream's latest job that ended well, or else its latest."""
    own = Job.objects.filter(job_name=OuterRef("pk")).order_by("-started").values("pk")
    good = own.filter(conclusion__in=ENDED_WELL)
    latest = repository.job_names.annotate(job=Coalesce(Subquery(good[:1]), Subquery(own[:1])))
    jobs = with_names(Job.objects.filter(pk__in=latest.values("job")))
    ranked = sorted(jobs, key=lambda job: (job.conclusion in ENDED_WELL, job.started, job.pk))
    needing = needing_a_cache(repository, repository.default_branch)
    shown = {job.job_name.stream_id: job for job in ranked}
    unrecorded = [job for job in shown.values() if "record" not in job.formats and "unit" not in job.counts]
    steps = _working_steps(repository, [job for job in unrecorded if "step" in job.counts])
    rows = [Coverage(job.job_name.stream, job, pk in needing, steps.get(job.pk, [])) for pk, job in shown.items()]
    return sorted(rows, key=lambda row: (row.stream.workflow, row.stream.name))


def _working_steps(repository: Repository, jobs: list[Job]) -> dict[int, list[str]]:
    """By job, longest first, without those that only fetch or install."""
    if not jobs:
        return {}
    steps = np.flatnonzero(np.array(load_catalogue(repository).kinds) == KINDS.index("step"))
    history = read_history(repository, [Snapshot(job.run, [job]) for job in jobs], steps)
    working = history.present() & ~fetching_steps(history)
    longest_first = np.argsort(-np.nan_to_num(history.cost()), axis=1, kind="stable")
    return {
        job.pk: [history.names[column] for column in order[own[order]].tolist()]
        for job, own, order in zip(jobs, working, longest_first, strict=True)
    }


def left_out(repository: Repository) -> tuple[list[Note], list[Note]]:
    """In the latest runs and uploads: what could not be read or joined, and what filters skipped."""
    recent = list(repository.runs.order_by("-position", "-attempt").values_list("pk", flat=True)[:RECENT_RUNS])
    runs = Run.objects.filter(pk__in=recent).exclude(warnings=[], skipped=[]).order_by("-position", "-attempt")
    warned = Q(*(Q(**{f"parts__{source}__has_key": "warnings"}) for source in Origin), _connector=Q.OR)
    jobs = Job.objects.filter(warned, run__in=recent).select_related("job_name", "run").defer("job_name__signature")
    uploads = Upload.objects.filter(repository=repository, job=None).order_by("-pk").values_list("warnings", flat=True)
    problems = [Note(run.workflow or "Run", str(warning), run) for run in runs for warning in run.warnings]
    for job in jobs.order_by("-run__position")[:WARNED_JOBS]:
        problems += [Note(job.name, warning, job.run) for warning in job.warnings]
    problems += [Note("An upload", warning, None) for warnings in uploads[:RECENT_UPLOADS] for warning in warnings]
    skipped = [
        Note(f"{entry.get('kind', '')} {entry.get('name', '')}", entry.get("reason", ""), run)
        for run in runs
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
