"""A C++ build with ninja and ccache, and its tests in two shards.

One generated file holds up the build until it is split; new tests land on one shard; a pull request breaks a test, and
another adds a heavy include to a shared header.
"""

from dataclasses import replace
from datetime import datetime
from random import Random

from compilewatch.demo.actions_cache import SimulatedCache
from compilewatch.demo.clang_output import compile_of, record_file
from compilewatch.demo.jobs import SimulatedJob, header
from compilewatch.demo.ninja_output import ccache_statistics, schedule
from compilewatch.demo.project import Project, Revision, routine_message

NAME = "demo/tensor-engine"
RUNS = 40
CORES = 16
SOURCES = {
    "core": "tensor storage device dtype allocator stream scalar layout generator dispatch",
    "ops": "unary binary reduce matmul conv pool norm softmax index sort scan fft random loss",
    "cpu": "gemm vec_avx2 vec_avx512 copy im2col parallel embedding attention quantize",
    "autograd": "engine function variable saved_tensor grad_mode anomaly hooks checkpoint",
    "jit": "ir parser lexer fuser alias_analysis inliner shape_inference interpreter serializer peephole",
    "distributed": "store process_group reducer rendezvous collectives",
}
GENERATED = "CMakeFiles/engine.dir/generated/op_bindings{}.cpp.o"
GENERATED_SECONDS = 340
PARTS = 5
# Each class's shard, and the operations that it tests.
TEST_CLASSES = {
    "TestOps": (1, "ops"),
    "TestAutograd": (1, "autograd"),
    "TestJit": (2, "jit"),
    "TestKernels": (2, "cpu"),
}
NEW_TEST_CLASS = {"TestGradcheck": (1, "ops")}
BROKEN_TESTS = {"fft broken": "test_fft (__main__.TestOps)", "fuser broken": "test_fuser (__main__.TestJit)"}
COMMITS = {
    16: ("Check every operator's gradient numerically", "gradcheck"),
    28: (f"Split the generated op bindings into {PARTS} files", "split"),
    38: ("Plan FFTs lazily", "fft broken"),
}
VISITS = (27, 35)  # before the split, and once it has settled
PULLS = {
    36: ("Report the device in allocator errors", "allocator-errors"),
    37: ("Accept device names such as gpu:0", "device-names", "regex"),
    39: ("Fuse reductions into their producers", "fuse-reductions", "fuser broken"),
}


def simulate(end: datetime) -> Project:
    project = Project(NAME, end, RUNS, hours_apart=16)
    cache = SimulatedCache("/home/runner/work/_temp/ccache", 310 << 20)
    for index in range(RUNS):
        routine = (routine_message(project.random, project.random.choice(list(SOURCES))),)
        _run(project, project.commit(index, *COMMITS.get(index, routine)), cache)
        if index in VISITS:
            project.visit()
        if index in PULLS:
            _run(project, project.open_pull(*PULLS[index]), cache)
    return project


def _run(project: Project, revision: Revision, cache: SimulatedCache) -> None:
    run = project.start_run("CI", revision)
    build = project.start_job(run, "build (linux, clang-18)", "linux.4xlarge")
    key = f"ccache-linux-clang18-{revision.sha}"
    restored = cache.restore(build, key, "ccache-linux-clang18-")
    build.step("Configure", build.timed(14), ["-- The CXX compiler identification is Clang 18.1.3"])
    _build(build, revision, warm=bool(restored))
    cache.save(build, key, restored, revision.ref)
    for shard in (1, 2):
        name = f"test (default, {shard}, 2, linux.2xlarge)"
        _test(project.start_job(replace(run, started=build.now), name, "linux.2xlarge"), revision, shard)


def _size(name: str, typical_seconds: float) -> float:
    """The same in every run."""
    return typical_seconds * Random(name).uniform(0.35, 1.65)


def _build(job: SimulatedJob, revision: Revision, *, warm: bool) -> None:
    """The bindings hold the commit's id, so they never hit. Of the rest, a commit's headers reach two folders."""
    split = "split" in revision.changes
    parts = [f"_{part}" for part in range(PARTS)] if split else [""]
    work = {GENERATED.format(part): GENERATED_SECONDS / len(parts) + 4 * split for part in parts}
    with_regex = "regex" in revision.changes
    reached, hits = SOURCES if with_regex else job.random.sample(list(SOURCES), 2), []
    for folder, stems in SOURCES.items():
        for name in (f"CMakeFiles/engine.dir/src/{folder}/{stem}.cpp.o" for stem in stems.split()):
            work[name] = _size(name, 36)
            if warm and folder not in reached:
                hits.append(name)
    compiles = {name: compile_of(name, seconds, with_regex=with_regex) for name, seconds in work.items()}
    units = {name: job.timed(span.seconds) for name, span in compiles.items() if name not in hits}
    units |= {name: job.timed(0.2) for name in hits}
    edges = schedule(units, CORES)
    edges.append((edges[-1][1], edges[-1][1] + job.timed(9), "libengine.so"))
    job.step("Reset ccache's statistics", 0, [*header("ccache -z"), "Statistics zeroed"])
    job.step("Build", edges[-1][1], header("compilewatch-record -- cmake --build build"))
    job.step("Show ccache statistics", 0, [*header("ccache -s"), *ccache_statistics(len(hits), len(units))])
    job.upload({"compilewatch-record.json": record_file(edges, compiles, hits)})


def _test(job: SimulatedJob, revision: Revision, shard: int) -> None:
    classes = TEST_CLASSES | (NEW_TEST_CLASS if "gradcheck" in revision.changes else {})
    broken = {name for change, name in BROKEN_TESTS.items() if change in revision.changes}
    tests = {
        (name := f"test_{subject} (__main__.{owner})"): job.timed(_size(name, 58 if owner in NEW_TEST_CLASS else 27))
        for owner, (home, folder) in classes.items()
        if home == shard
        for subject in SOURCES[folder].split()
    }
    lines = [f"{name} ... {'FAIL' if name in broken else 'ok'} ({seconds:.3f}s)" for name, seconds in tests.items()]
    total = sum(tests.values())
    lines = [*header(f"python test/run_test.py --shard {shard} 2"), *lines, f"Ran {len(tests)} tests in {total:.3f}s"]
    job.step("Download the build", job.chore(21), header("actions/download-artifact@v4"))
    job.step("Test", total, lines, failed=bool(broken & tests.keys()))
