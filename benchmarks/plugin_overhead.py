"""What pytest-compilewatch adds to a test run: a fixed cost for each test, whatever the test does."""

import os
import resource
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.harness import Ratio

PLUGIN = Path(__file__).parent.parent / "plugin"
EMPTY_TESTS = 3_000
COMPILING_TESTS = 500
SHORT_TEST_SECONDS = 0.01
SHORT_COMPILE_SECONDS = 0.1
REPEATS = 5
# With torch imported, every test gets all five figures, and that is the dearer case.
EMPTY_SUITE = f"""
import pytest, torch._dynamo.utils

@pytest.mark.parametrize("n", range({EMPTY_TESTS}))
def test_empty(n):
    pass
"""
# The stand-in for torch takes no time. Its key has as many parts as torch 2.13's, in new strings each time.
COMPILING_SUITE = f"""
import pytest, torch

@pytest.mark.parametrize("n", range({COMPILING_TESTS}))
def test_compiles(n):
    key = [f"[{{k:051}}] inductor_config[option_{{k}}]: {{k if k % 2 else None}}" for k in range(635)]
    torch.compile(1, hits=1, key=[f"[{{n:051}}] gm: {{'x' * 5000}}", *key])
"""
# Each test announces again what JAX announced of one real compile. Compiling would drown the cost in its own noise.
JAX_SUITE = f"""
import pytest, jax, jax.numpy as jnp
from jax import monitoring

EVENTS = []
def note(event, *seconds, **labels):
    EVENTS.append((monitoring.record_event_duration_secs if seconds else monitoring.record_event, event, *seconds))
def note_start(event, value, **labels):
    EVENTS.append((monitoring.record_scalar, event, value))
def loss(weights, x):
    return jax.nn.log_softmax(jax.nn.gelu(x @ weights) @ weights).mean()
inputs = jnp.ones((8, 8)), jnp.ones((8, 8))
monitoring.register_event_listener(note)
monitoring.register_event_duration_secs_listener(note)
monitoring.register_scalar_listener(note_start)
jax.jit(jax.grad(loss))(*inputs)
monitoring.unregister_scalar_listener(note_start)
monitoring.unregister_event_listener(note)
monitoring.unregister_event_duration_listener(note)
assert EVENTS

@pytest.mark.parametrize("n", range({EMPTY_TESTS}))
def test_compiles(n):
    for announce, *event in EVENTS:
        announce(*event)
"""


def run() -> list[Ratio]:
    """Tests that take no time make the cost large enough to measure. Its share of a longer test follows from that."""
    own, added, detail = _seconds_per_test(EMPTY_SUITE, EMPTY_TESTS)
    with_jax = subprocess.check_output([PLUGIN.parent / "script" / "torch-env"], text=True).strip()
    compiling = {
        "torch": _seconds_per_test(COMPILING_SUITE, COMPILING_TESTS),
        "JAX": _seconds_per_test(JAX_SUITE, EMPTY_TESTS, with_jax),
    }
    compile_test = own + SHORT_COMPILE_SECONDS
    return [
        Ratio("Plugin overhead on 10 ms tests", 100 * added / (own + SHORT_TEST_SECONDS), "%", 2, detail=detail),
        *(
            Ratio(f"Plugin overhead on 100 ms {name} compiles", 100 * cost / compile_test, "%", 2, detail=words)
            for name, (_, cost, words) in compiling.items()
        ),
        Ratio("Plugin overhead on empty tests", 100 * added / own, "%", detail=detail),
    ]


def _seconds_per_test(suite: str, tests: int, python: str = sys.executable) -> tuple[float, float, str]:
    """Without the plugin, what it adds, and both in words."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "test_it.py").write_text(suite)
        plugin = "-p", "pytest_compilewatch.plugin"
        pairs = [(_cpu_seconds(python, folder), _cpu_seconds(python, folder, *plugin)) for _ in range(REPEATS)]
    without, watched = (min(side) / tests for side in zip(*pairs, strict=True))
    added = max(0.0, watched - without)
    return without, added, f"{added * 1e6:.0f} µs a test, beside {without * 1e6:.0f} µs without it"


def _cpu_seconds(python: str, folder: str, *options: str) -> float:
    """Of a whole run on CI that also writes JUnit."""
    environment = os.environ | {
        "CI": "true",
        "PYTHONDONTWRITEBYTECODE": "",
        "PYTHONPYCACHEPREFIX": str(Path(folder, "bytecode")),
        "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
        "PYTHONPATH": os.pathsep.join(str(PLUGIN / path) for path in ("src", "tests/fixtures/stand_in")),
    }
    command = [python, "-m", "pytest", "-q", "--junitxml=junit.xml", *options]
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run(command, cwd=folder, env=environment, stdout=subprocess.DEVNULL, check=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
