"""`parse` of a large job log, and of a small file. The log is simulated: a C++ build followed by pytest."""

import random
import sys
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

from benchmarks.harness import COMPILEWATCH, Cost, Ratio, process_cost

LOG_BYTES = 200 * 10**6
TESTS = 30_000
BARE_LOOP = "import sys\nfor line in open(sys.argv[1], encoding='utf-8'): pass"
MANAGE = Path(__file__).parents[1] / "manage.py"

_CACHE_STEP = """\
Image: ubuntu-24.04
##[group]Run actions/cache@v4
with:
  path: ~/.cache/torchinductor
  key: inductor-9f2c
##[endgroup]
Cache Size: ~96 MB (100663296 B)
Cache restored from key: inductor-41aa
"""
_BUILD_LINES = (
    "[{n}/9000] Building CXX object caffe2/CMakeFiles/torch_cpu.dir/aten/src/ATen/native/Op{n}.cpp.o",
    "/work/aten/src/ATen/native/Op{n}.cpp:{n}:17: \x1b[35mwarning:\x1b[0m unused variable 'result' [-Wunused-variable]",
    "  {n} |   const auto result = at::native::dispatch<c10::Half>(self, other, std::nullopt);",
    "copying torch/include/ATen/ops/op_{n}.h -> build/lib.linux-x86_64-cpython-311/torch/include/ATen/ops",
    "-- Installing: /work/torch/include/ATen/ops/op_{n}_native.h",
)


def run() -> list[Ratio]:
    with tempfile.TemporaryDirectory() as folder:
        logs = [*_large_log(Path(folder), TESTS), *_large_log(Path(folder), 10 * TESTS)]
        return [*logs, _small_file(Path(folder))]


def _large_log(folder: Path, tests: int) -> list[Ratio]:
    _write_log(log := folder / "job.log", tests)
    parse, loop = _side_by_side([*COMPILEWATCH, "parse", "--json", log], [sys.executable, "-c", BARE_LOOP, log], folder)
    work = f"`parse` of a 200 MB job log with {tests:,} tests"
    detail = f"{parse.seconds:.2f} s; the loop {loop.seconds:.2f} s"
    return [
        Ratio(f"{work}, beside a bare loop over its lines", parse.seconds / loop.seconds, at_most=6, detail=detail),
        Ratio(f"{work}, peak memory", parse.peak_mb, unit="MB", at_most=150),
    ]


def _small_file(folder: Path) -> Ratio:
    report = folder / "junit.xml"
    report.write_text('<testsuite><testcase classname="tests.test_a" name="test_b" time="1.5"/></testsuite>')
    parse, check = _side_by_side([*COMPILEWATCH, "parse", report], [sys.executable, MANAGE, "check"], folder)
    detail = f"{parse.seconds:.2f} s; the check {check.seconds:.2f} s"
    work = "`parse` of a small file, beside `manage.py check`"
    return Ratio(work, parse.seconds / check.seconds, at_most=0.5, detail=detail)


def _side_by_side(ours: Sequence[str | Path], theirs: Sequence[str | Path], folder: Path) -> tuple[Cost, Cost]:
    """The fastest of each, taking turns so that both meet the same load on the machine."""
    env = {"COMPILEWATCH_HOME": str(folder / "home")}
    pairs = [(process_cost(ours, env), process_cost(theirs, env)) for _ in range(3)]
    first, second = (min(costs, key=lambda cost: cost.seconds) for costs in zip(*pairs, strict=True))
    return first, second


def _write_log(path: Path, tests: int) -> None:
    results = _stamped(_test_lines(tests))
    build = _stamped(_build_lines())
    with path.open("wb") as log:
        log.write(_stamped(iter(_CACHE_STEP.splitlines())))
        while log.tell() + len(results) < LOG_BYTES:
            log.write(build)
        log.write(results)


def _stamped(lines: Iterator[str]) -> bytes:
    return "".join(f"2026-01-02T03:04:05.{at % 10**7:07}Z {line}\n" for at, line in enumerate(lines)).encode()


def _build_lines() -> Iterator[str]:
    rng = random.Random(1)
    return (rng.choice(_BUILD_LINES).format(n=n) for n in range(9_000))


def _test_lines(tests: int) -> Iterator[str]:
    rng = random.Random(2)
    for n in range(tests):
        name = f"inductor/test_ops_{n % 50}.py::TestInductorOpInfoCPU::test_comprehensive_{n}_cpu_float32"
        yield f"{name} PASSED [{rng.expovariate(2):.4f}s] [{100 * n // tests:3}%]"
