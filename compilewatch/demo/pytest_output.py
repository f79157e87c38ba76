"""What pytest leaves behind when pytest-compilewatch is installed."""

import json
from dataclasses import dataclass, field
from typing import NamedTuple
from xml.etree.ElementTree import Element, SubElement, tostring

from compilewatch.demo.jobs import SimulatedJob, header

ENVIRONMENT = {"python": "3.12.8", "torch": "2.13.0", "cpu": "AMD EPYC 7763 64-Core Processor", "vector_isa": "AVX2"}


class GraphSize(NamedTuple):
    graph_nodes: int
    guards: int
    kernels: int
    cpu_seconds: float


class Break(NamedTuple):
    reason: str
    file: str
    line: int


@dataclass
class SimulatedTest:
    name: str
    seconds: float
    compile_seconds: float = 0
    hits: int = 0
    misses: int = 0
    breaks: list[Break] = field(default_factory=list)
    outcome: str = "passed"
    startup: bool = False
    phases: dict[str, float] = field(default_factory=dict)  # by their names in the block
    bypasses: list[str] = field(default_factory=list)  # a reason for each graph
    graph: str = ""  # the hash of that part of its cache key
    work: GraphSize | None = None


def work_of(job: SimulatedJob, cold_seconds: float, usual_seconds: float) -> GraphSize:
    """Of a model that takes `cold_seconds` to compile with no cache, and `usual_seconds` as the cache stands."""
    return GraphSize(
        round(cold_seconds * 5.7), round(90 + cold_seconds * 7), round(cold_seconds), job.timed(usual_seconds)
    )


def install(job: SimulatedJob, python: str = ENVIRONMENT["python"]) -> None:
    lines = [*header("actions/setup-python@v5"), f"Successfully set up CPython ({python})"]
    job.step("Set up Python", job.chore(3), lines)
    packages = f"numpy-2.3.4 pytest-9.2.0 pytest-compilewatch-0.1.0 torch-{ENVIRONMENT['torch']}"
    job.step("Install", job.chore(48), [*header("pip install -e .[test]"), f"Successfully installed {packages}"])


def plugin_block(tests: list[SimulatedTest], environment: dict[str, str]) -> list[str]:
    lines = [
        "begin version=1",
        "env " + " ".join(f'{key}="{value}"' for key, value in environment.items()),
        *map(_block_line, tests),
        f"end listed={len(tests)} omitted=0",
    ]
    return [f"compilewatch: {line}" for line in lines]


def _block_line(test: SimulatedTest) -> str:
    times = f"seconds={test.seconds:.3f} compile={test.compile_seconds:.3f}"
    counts = f"hits={test.hits} misses={test.misses} breaks={len(test.breaks)} recompiles=0"
    if test.phases:
        counts += f" bypasses={len(test.bypasses)} " + " ".join(f"{name}={s:.3f}" for name, s in test.phases.items())
    if test.work:
        counts += " nodes={} guards={} kernels={} cpu={:.3f}".format(*test.work)
    reasons = "".join(f' break="{reason}" at="{file}:{line}"' for reason, file, line in test.breaks)
    reasons += "".join(f' bypass="{reason}"' for reason in dict.fromkeys(test.bypasses))
    reasons += f' key="gm:{test.graph}"' if test.graph else ""
    return f'{test.outcome} {times} {counts}{" startup=true" * test.startup} test="{test.name}"{reasons}'


def junit(tests: list[SimulatedTest]) -> str:
    suite = Element("testsuite", name="pytest", tests=str(len(tests)))
    _add_properties(suite, {f"compilewatch.env.{key}": value for key, value in ENVIRONMENT.items()})
    for test in tests:
        _add_case(suite, test)
    return tostring(suite, "unicode", xml_declaration=True)


def _add_case(suite: Element, test: SimulatedTest) -> None:
    path, _, name = test.name.partition(".py::")
    case = SubElement(suite, "testcase", classname=path.replace("/", "."), name=name, time=f"{test.seconds:.3f}")
    properties = {
        "compile_seconds": test.compile_seconds,
        "cache_hits": test.hits,
        "cache_misses": test.misses,
        "graph_breaks": len(test.breaks),
        "recompiles": 0,
        "break_reasons": json.dumps([found._asdict() for found in test.breaks]) if test.breaks else None,
        "startup": "true" if test.startup else None,
        **(test.work._asdict() if test.work else {}),
    }
    _add_properties(case, {name: str(value) for name, value in properties.items() if value is not None})
    if test.outcome == "xfailed":
        SubElement(case, "skipped", type="pytest.xfail", message="known graph break")
    elif test.outcome == "failed":
        message = f"torch._dynamo.exc.Unsupported: {test.breaks[0].reason}" if test.breaks else "AssertionError"
        SubElement(case, "failure", message=message)


def _add_properties(parent: Element, values: dict[str, str]) -> None:
    properties = SubElement(parent, "properties")
    for name, value in values.items():
        SubElement(properties, "property", name=name, value=value)
