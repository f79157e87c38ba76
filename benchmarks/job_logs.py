"""Simulated job logs. The short ones are a runner's usual set-up around the tools' output that the tests keep."""

import random
from collections.abc import Iterable, Iterator
from pathlib import Path

_SAMPLES = Path(__file__).parents[1] / "tests" / "ingest" / "formats" / "samples"
_TOOLS = ("pytest-xdist", "ctest-parallel", "gtest", "cargo-test", "nextest", "go-verbose", "maven", "gradle")
_STATISTICS = ("ccache-4.14.sv", "sccache-0.11")
_BUILD_LINES = (
    "[{n}/9000] Building CXX object caffe2/CMakeFiles/torch_cpu.dir/aten/src/ATen/native/Op{n}.cpp.o",
    "/work/aten/src/ATen/native/Op{n}.cpp:{n}:17: \x1b[35mwarning:\x1b[0m unused variable 'result' [-Wunused-variable]",
    "  {n} |   const auto result = at::native::dispatch<c10::Half>(self, other, std::nullopt);",
    "copying torch/include/ATen/ops/op_{n}.h -> build/lib.linux-x86_64-cpython-311/torch/include/ATen/ops",
    "-- Installing: /work/torch/include/ATen/ops/op_{n}_native.h",
)
_LAST_LINE = "Cleaning up orphan processes"
_GIT = "[command]/usr/bin/git config --local --name-only --get-regexp core\\.sshCommand"


def write_long(path: Path, size_bytes: int, tests: int) -> None:
    """One job: a C++ build, and then pytest."""
    results, build = _stamped([*_test_lines(tests), _LAST_LINE]), _stamped(_build_lines(9_000))
    with path.open("wb") as log:
        log.write(_stamped(_set_up()))
        while log.tell() + len(results) < size_bytes:
            log.write(build)
        log.write(results)


def write_short_ones(path: Path, size_bytes: int) -> None:
    """Jobs of under a thousand lines, end to end."""
    jobs = b"".join(_stamped(_short_job(tool, _STATISTICS[at % 2])) for at, tool in enumerate(_TOOLS))
    with path.open("wb") as log:
        while log.tell() < size_bytes:
            log.write(jobs)


def _short_job(tool: str, statistics: str) -> Iterator[str]:
    yield from _set_up()
    yield from _step("pip install -r requirements.txt")
    for n in range(40):
        yield from (f"Collecting package{n}", f"  Downloading package{n}-1.{n}-py3-none-any.whl (62 kB)")
        yield "     \N{BOX DRAWINGS HEAVY HORIZONTAL}" + " 62.6/62.6 kB 9.1 MB/s eta 0:00:00"
    yield "Successfully installed " + " ".join(f"package{n}-1.{n}" for n in range(40))
    yield from (*_step("make"), *_build_lines(300))
    for name in (statistics, tool):
        yield from (*_step(name), *(_SAMPLES / f"{name}.txt").read_text("utf-8").splitlines())
    yield from (*_step("pytest -v"), *_test_lines(50))
    yield from ("Post job cleanup.", "Cache saved with key: build-9f2c", "Post job cleanup.", *[_GIT] * 12)
    yield _LAST_LINE


def _set_up() -> Iterator[str]:
    yield from ("Current runner version: '2.330.0'", "Image: ubuntu-24.04", "Version: 20260101.1")
    yield from (*_step("actions/checkout@v4", repository="acme/widgets", clean="true"), *[_GIT] * 60)
    yield from _step("actions/cache@v4", path="~/.cache/build", key="build-9f2c")
    yield from ("Cache Size: ~96 MB (100663296 B)", "Cache restored from key: build-41aa")


def _step(command: str, **inputs: str) -> Iterator[str]:
    yield from (f"##[group]Run {command}", "with:", *(f"  {name}: {value}" for name, value in inputs.items()))
    yield from ("env:", "  CUDA_VERSION: 12.4", "  CI: true", *(f"  TOOL{n}_DIR: /opt/tool/3.{n}" for n in range(6)))
    yield "##[endgroup]"


def _stamped(lines: Iterable[str]) -> bytes:
    return "".join(f"2026-01-02T03:04:05.{at % 10**7:07}Z {line}\n" for at, line in enumerate(lines)).encode()


def _build_lines(count: int) -> Iterator[str]:
    rng = random.Random(1)
    return (rng.choice(_BUILD_LINES).format(n=n) for n in range(count))


def _test_lines(tests: int) -> Iterator[str]:
    rng = random.Random(2)
    for n in range(tests):
        name = f"inductor/test_ops_{n % 50}.py::TestInductorOpInfoCPU::test_comprehensive_{n}_cpu_float32"
        yield f"{name} PASSED [{rng.expovariate(2):.4f}s] [{100 * n // tests:3}%]"
