"""torch.compile tests with an Inductor cache, seen only through the plugin's block in the log.

Adding the cache helps; a new runner image changes its key; one commit and one pull request really are slower; and
another pull request adds a graph pass that makes torch bypass the cache.
"""

from datetime import datetime

from compilewatch.demo.actions_cache import SimulatedCache
from compilewatch.demo.jobs import SimulatedJob, header
from compilewatch.demo.project import Project, Revision, digest, routine_message
from compilewatch.demo.pytest_output import ENVIRONMENT, SimulatedTest, install, plugin_block, work_of

NAME = "demo/vision-models"
RUNS = 44
# Seconds to compile with an empty cache.
MODELS = {
    "classification": {"resnet18": 24, "resnet50": 47, "mobilenet_v3": 58, "convnext_tiny": 66, "vit_small": 72},
    "detection": {"retinanet": 118, "fcos": 96, "ssd_lite": 61, "detr": 236},
    "segmentation": {"unet": 43, "deeplab_v3": 88, "segformer": 141, "mask2former": 412},
    "depth": {"dpt_hybrid": 174, "midas_small": 52},
    "pose": {"hrnet_w32": 203, "simple_baseline": 38},
}
PLAIN_TESTS = {"test_resize": 1.9, "test_normalize": 0.4, "test_random_crop": 2.6, "test_collate": 0.8, "test_nms": 3.4}
STARTUP_SECONDS = 9
# Of a cold compile. A hit still pays for tracing.
PHASE_SHARES = {"dynamo": 0.16, "aot_autograd": 0.04, "inductor": 0.14, "codegen": 0.66, "backward": 0}
SAVED_BY_A_HIT = ("inductor", "codegen")
SLOWDOWNS = {
    "rotary": {"vit_small": 1.55, "detr": 1.4, "segformer": 1.45},
    "unrolled": {"retinanet": 1.7, "fcos": 1.8},
}
COMMITS = {
    7: ("Keep the Inductor cache between runs", "cached"),
    20: ("Update the contributing guide", "new image"),
    31: ("Use rotary position embeddings in attention blocks", "rotary"),
}
VISITS = (6, 15)  # before the cache, and once it has settled
PULLS = {
    40: ("Accept grayscale images in the transforms", "grayscale"),
    42: ("Test on Python 3.12.9", "python-patch", "new python"),
    43: ("Unroll the feature pyramid's levels", "unroll-fpn", "unrolled"),
}
BYPASS_PULL = ("Fuse scaling into the convolutions with a graph pass", "fuse-scaling", "custom pass")


def simulate(end: datetime) -> Project:
    project = Project(NAME, end, RUNS, hours_apart=15)
    inductor = _Inductor()
    for index in range(RUNS):
        _run(project, _commit(project, index), inductor)
        if index in VISITS:
            project.visit()
        if index in PULLS:
            _run(project, project.open_pull(*PULLS[index]), inductor)
    _run(project, project.open_pull(*BYPASS_PULL), inductor)
    return project


def _commit(project: Project, index: int) -> Revision:
    if index in COMMITS:
        return project.commit(index, *COMMITS[index])
    if index % 5 == 3:  # an edit that makes one model compile anew, and no slower
        model = project.random.choice([model for models in MODELS.values() for model in models])
        return project.commit(index, f"Adjust the head of {model}", f"{model} edit {index}")
    return project.commit(index, routine_message(project.random, project.random.choice(list(MODELS))))


class _Inductor:
    """The Actions cache, and the version of each model that each of its entries holds."""

    def __init__(self) -> None:
        self.cache = SimulatedCache("/home/runner/work/_temp/inductor", 96 << 20)
        self.contents: dict[str | None, set[str]] = {None: set()}


def _run(project: Project, revision: Revision, inductor: _Inductor) -> None:
    image = "20261116.2" if "new image" in revision.changes else "20261019.1"
    python = "3.12.9" if "new python" in revision.changes else ENVIRONMENT["python"]
    job = project.start_job(project.start_run("Tests", revision), "compile-tests", "ubuntu-24.04", image)
    install(job, python)
    if "cached" not in revision.changes:
        _test(job, revision, python, set())
        return
    prefix = f"inductor-ubuntu24-{image}-py{python}-torch{ENVIRONMENT['torch']}-AVX2-"
    key = prefix + digest(sorted(revision.changes))[:16]
    restored = inductor.cache.restore(job, key, prefix)
    _test(job, revision, python, inductor.contents[restored])
    inductor.contents[key] = {_version(model, revision) for models in MODELS.values() for model in models}
    inductor.cache.save(job, key, restored, revision.ref)


def _version(model: str, revision: Revision) -> str:
    edits = [change for change in revision.changes if change.startswith(model) or model in SLOWDOWNS.get(change, ())]
    return digest(model, sorted(edits))


def _test(job: SimulatedJob, revision: Revision, python: str, cached: set[str]) -> None:
    tests: list[SimulatedTest] = []
    for task, models in MODELS.items():
        for model, seconds in models.items():
            name = f"tests/test_{task}.py::test_compiled[{model}]"
            cold = seconds * max(SLOWDOWNS.get(change, {}).get(model, 1) for change in {"", *revision.changes})
            graph = None if "custom pass" in revision.changes else _version(model, revision)
            tests.append(_compiled(job, name, cold, graph, hit=graph in cached, first=not tests))
    tests += [SimulatedTest(f"tests/test_transforms.py::{name}", job.timed(s)) for name, s in PLAIN_TESTS.items()]
    total = sum(test.seconds for test in tests)
    block = plugin_block(tests, ENVIRONMENT | {"python": python})
    job.step("Test", total + job.timed(6), [*header("pytest -q"), *block, f"{len(tests)} passed in {total:.2f}s"])


def _compiled(
    job: SimulatedJob, name: str, cold_seconds: float, graph: str | None, *, hit: bool, first: bool
) -> SimulatedTest:
    """`graph` is None for one that has no cache key."""
    usual = {phase: 0 if hit and phase in SAVED_BY_A_HIT else cold_seconds * s for phase, s in PHASE_SHARES.items()}
    usual["dynamo"] += STARTUP_SECONDS * first
    compiling = job.timed(sum(usual.values()))
    test = SimulatedTest(name, compiling + job.timed(1 + cold_seconds / 60), compiling, startup=first)
    test.phases = {phase: compiling * seconds / sum(usual.values()) for phase, seconds in usual.items()}
    test.work = work_of(job, cold_seconds, sum(usual.values()))
    if graph is None:
        test.bypasses = ["Unsupported post grad custom pass"] * 2
    else:
        test.graph, test.hits, test.misses = graph[:6], 2 * hit, 2 * (not hit)
    return test
