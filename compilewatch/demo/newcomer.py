"""A team that has just connected, and whose CI has wasted time from the start.

One build is serial, and its cache never hits. The other waits for a scarce runner, for one long file, and for a cache
that keeps growing. A test is flaky, and nothing cancels the runs of commits that were pushed over.
"""

from dataclasses import replace
from datetime import datetime, timedelta
from random import Random

from compilewatch.demo.actions_cache import SimulatedCache
from compilewatch.demo.clang_output import TimedSection, compile_of, record_file
from compilewatch.demo.jobs import SimulatedJob, header
from compilewatch.demo.ninja_output import ccache_statistics, ninja_log, schedule
from compilewatch.demo.project import Project, Revision, routine_message
from compilewatch.demo.pytest_output import SimulatedTest, junit
from ingest.schema.records import JobRecord

NAME = "demo/mesh-toolkit"
RUNS = 12
PARTS = ("halfedge", "decimate", "remesh", "boolean", "voxelize", "smooth", "unwrap", "raycast", "repair", "slice")
KERNELS = "CMakeFiles/mesh.dir/cuda/all_kernels.cu.o"
FLAKY_TEST, FLAKY_COMMITS = "tests/test_repair.py::test_large_mesh", (3, 7, 10)
PULLS = {
    4: ("Keep sharp edges when smoothing", "sharp-edges"),
    8: ("Read binary PLY files", "binary-ply"),
    11: ("Slice along any axis", "any-axis"),
}


def simulate(end: datetime) -> Project:
    project = Project(NAME, end, RUNS, hours_apart=14)
    caches = SimulatedCache("/home/runner/.ccache", 1 << 20), SimulatedCache("/cache/ccache", 400 << 20, 350 << 20)
    for index in range(RUNS):
        revision = project.commit(index, routine_message(project.random, project.random.choice(PARTS)))
        _run(project, revision, caches, flakes=index in FLAKY_COMMITS)
        if index in PULLS:
            pull = project.open_pull(*PULLS[index])
            for pushed in (pull, project.push_again(pull, minutes_later=2)):
                _run(project, pushed, caches, flakes=False)
    return project


def _run(project: Project, revision: Revision, caches: tuple[SimulatedCache, SimulatedCache], *, flakes: bool) -> None:
    run = project.start_run("CI", revision)
    _serial_build(project.start_job(run, "build (clang)", "ubuntu-24.04"), revision, caches[0])
    queued = replace(run, queued_seconds=project.random.choice([0, 0, 150, 420]))
    cuda = project.start_job(queued, "build (cuda)", "self-hosted, gpu")
    _cuda_build(cuda, revision, caches[1])
    _test(project, replace(run, started=cuda.now), fails=flakes)
    if flakes:
        _test(project, replace(run, attempt=2, started=cuda.now + timedelta(minutes=50)), fails=False)


def _units(typical_seconds: float) -> dict[str, float]:
    return {f"CMakeFiles/mesh.dir/src/{p}.cpp.o": typical_seconds * Random(p).uniform(0.6, 1.4) for p in PARTS}


def _serial_build(job: SimulatedJob, revision: Revision, cache: SimulatedCache) -> None:
    """The folder that it restores is not the one that ccache uses."""
    key = f"ccache-clang-{revision.sha}"
    restored = cache.restore(job, key, "ccache-clang-")
    compiles = {name: compile_of(name, seconds, with_regex=True) for name, seconds in _units(50).items()}
    took = {name: job.timed(span.seconds) for name, span in compiles.items()}
    _build(job, took, cores=1, hits=0, compiles=compiles)
    cache.save(job, key, restored, revision.ref)


def _cuda_build(job: SimulatedJob, revision: Revision, cache: SimulatedCache) -> None:
    """The kernels hold the commit's id, so they never hit."""
    key = f"ccache-cuda-{revision.sha}"
    restored = cache.restore(job, key, "ccache-cuda-")
    took = {name: job.timed(0.2 if restored else seconds) for name, seconds in _units(240).items()}
    took[KERNELS] = job.timed(210)
    _build(job, took, cores=4, hits=len(PARTS) if restored else 0, compiles={})
    cache.save(job, key, restored, revision.ref)


def _build(job: SimulatedJob, took: dict[str, float], cores: int, hits: int, compiles: dict[str, TimedSection]) -> None:
    edges = schedule(took, cores)
    job.step("Reset ccache's statistics", 0, [*header("ccache -z"), "Statistics zeroed"])
    job.step("Build", edges[-1][1], header(f"cmake --build build -j {cores}"))
    job.step("Show ccache statistics", 0, [*header("ccache -s"), *ccache_statistics(hits, len(took))])
    recorded = {"compilewatch-record.json": record_file(edges, compiles, hits=[])}
    job.upload(recorded if compiles else {".ninja_log": ninja_log(edges, job.started)})


def _test(project: Project, run: JobRecord, *, fails: bool) -> None:
    job = project.start_job(run, "python-tests", "ubuntu-24.04")
    job.step("Download the build", job.chore(25), header("actions/download-artifact@v4"))
    names = [f"tests/test_{part}.py::test_{size}_mesh" for part in PARTS for size in ("small", "large")]
    tests = [SimulatedTest(name, job.timed(Random(name).uniform(5, 40))) for name in names]
    tests[names.index(FLAKY_TEST)].outcome = "failed" if fails else "passed"
    job.step("Test", sum(test.seconds for test in tests), header("pytest --junitxml=junit.xml"), failed=fails)
    job.upload({"junit.xml": junit(tests)})
