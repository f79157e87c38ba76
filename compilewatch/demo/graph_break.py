"""Models that should compile as one graph, reported in JUnit, with pull requests mirrored as `pull-request/N`.

Two breaks are known. A commit adds one that no test forbids, and a pull request adds one that fails a test.
"""

from datetime import datetime

from compilewatch.demo.jobs import SimulatedJob, header
from compilewatch.demo.project import Project, Revision, routine_message
from compilewatch.demo.pytest_output import Break, SimulatedTest, install, junit, work_of

NAME = "demo/physics-models"
RUNS = 40
# Seconds to compile. This job keeps no cache.
FULLGRAPH_MODELS = {"fourier_operator": 19, "unet3d": 33, "siren": 6, "diffusion_unet": 58, "mesh_graph_net": 27}
TRAINED_MODELS = {"fourier_operator": 41, "weather_transformer": 96, "mesh_graph_net": 62, "deep_onet": 17}
KNOWN_BREAKS = [
    Break("Dynamic shape operator", "physics/graph/neighbours.py", 88),
    Break("Attempted to call function marked as skipped", "physics/graph/partition.py", 141),
]
NEW_BREAKS = {
    "nan check": ("weather_transformer", Break("Unsupported Tensor.item() call", "physics/weather/rollout.py", 212)),
    "early exit": ("diffusion_unet", Break("Data-dependent branching", "physics/diffusion/sampler.py", 74)),
}
COMMITS = {29: ("Log the largest residual at each rollout step", "nan check")}
PULLS = {
    37: ("Add periodic padding to the 3D U-Net", "pull-request/{number}"),
    39: ("Stop sampling once the noise is small", "pull-request/{number}", "early exit"),
}


def simulate(end: datetime) -> Project:
    project = Project(NAME, end, RUNS, hours_apart=17)
    for index in range(RUNS):
        routine = (routine_message(project.random, project.random.choice([*FULLGRAPH_MODELS, *TRAINED_MODELS])),)
        _run(project, project.commit(index, *COMMITS.get(index, routine)))
        if index in PULLS:
            _run(project, project.open_pull(*PULLS[index]))
    return project


def _run(project: Project, revision: Revision) -> None:
    job = project.start_job(project.start_run("Compile tests", revision, "push"), "compile", "self-hosted, gpu")
    install(job)
    tests = [_training(job, model, _breaks(model, revision)) for model in TRAINED_MODELS]
    tests += [_fullgraph(job, model, _breaks(model, revision)) for model in FULLGRAPH_MODELS]
    tests[0].startup = True
    failed = any(test.outcome == "failed" for test in tests)
    job.step("Test", sum(test.seconds for test in tests), header("pytest --junitxml=junit.xml"), failed=failed)
    job.upload({"junit.xml": junit(tests)})


def _breaks(model: str, revision: Revision) -> list[Break]:
    new = [found for change, (where, found) in NEW_BREAKS.items() if change in revision.changes and where == model]
    return KNOWN_BREAKS if model == "mesh_graph_net" else new


def _training(job: SimulatedJob, model: str, breaks: list[Break]) -> SimulatedTest:
    name, usual = f"tests/test_training.py::test_compiled_step[{model}]", TRAINED_MODELS[model]
    compiling, misses, work = job.timed(usual), 2 + 2 * len(breaks), work_of(job, usual, usual)
    return SimulatedTest(name, compiling + job.timed(4), compiling, misses=misses, breaks=breaks, work=work)


def _fullgraph(job: SimulatedJob, model: str, breaks: list[Break]) -> SimulatedTest:
    name = f"tests/test_fullgraph.py::test_fullgraph[{model}]"
    if breaks:  # the first one ends the compile
        outcome, tracing = "xfailed" if breaks == KNOWN_BREAKS else "failed", job.timed(1.4)
        return SimulatedTest(name, tracing + job.timed(0.3), tracing, breaks=breaks[:1], outcome=outcome)
    usual = FULLGRAPH_MODELS[model]
    compiling = job.timed(usual)
    return SimulatedTest(name, compiling + job.timed(1.5), compiling, misses=1, work=work_of(job, usual, usual))
