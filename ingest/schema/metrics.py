"""Every figure that an item can have. A row here is enough to read, check, store, export and serve one."""

from enum import Enum
from typing import NamedTuple


class Unit(Enum):
    SECONDS = "seconds"  # kept to the millisecond
    COUNT = "count"
    BYTES = "bytes"


class Repeats(Enum):
    """How the figures of a name that repeats in one run become one."""

    SUM = "sum"
    LEAST = "least"
    MOST = "most"


class Metric(NamedTuple):
    name: str  # in JSON, JUnit properties, CSV headers and stored blocks, so it never changes
    title: str
    unit: Unit
    repeats: Repeats = Repeats.SUM
    phase: bool = False  # an item's phases add up to its compile time


_ROWS = (
    Metric("seconds", "Time", Unit.SECONDS),
    Metric("compile_seconds", "Compile time", Unit.SECONDS),
    Metric("cache_hits", "Cache hits", Unit.COUNT),
    Metric("cache_misses", "Cache misses", Unit.COUNT),
    Metric("graph_breaks", "Graph breaks", Unit.COUNT),
    Metric("recompiles", "Recompiles", Unit.COUNT),
    Metric("start", "Start", Unit.SECONDS, Repeats.LEAST),
    Metric("critical_path_seconds", "Critical path", Unit.SECONDS),
    Metric("crates_compiled", "Crates compiled", Unit.COUNT),
    Metric("frontend_seconds", "Frontend", Unit.SECONDS, phase=True),
    Metric("backend_seconds", "Backend", Unit.SECONDS, phase=True),
    Metric("header_seconds", "Parsing headers", Unit.SECONDS),  # this and the next: separate parts of the frontend
    Metric("template_seconds", "Instantiating templates", Unit.SECONDS),
    Metric("cpu_seconds", "CPU time", Unit.SECONDS),
    Metric("peak_memory_bytes", "Peak memory", Unit.BYTES, Repeats.MOST),
    Metric("included_bytes", "Included bytes", Unit.BYTES),  # a source and all that it includes
    Metric("units", "Units", Unit.COUNT),  # that a header or template was compiled in
    Metric("cache_bypasses", "Cache bypasses", Unit.COUNT),
    Metric("recompile_seconds", "Time in recompiles", Unit.SECONDS),
    Metric("dynamo_seconds", "Dynamo", Unit.SECONDS, phase=True),
    Metric("aot_autograd_seconds", "AOTAutograd", Unit.SECONDS, phase=True),
    Metric("inductor_seconds", "Inductor", Unit.SECONDS, phase=True),
    Metric("codegen_seconds", "Code generation", Unit.SECONDS, phase=True),
    Metric("backward_seconds", "Backward pass", Unit.SECONDS, phase=True),
    Metric("tracing_seconds", "Tracing", Unit.SECONDS, phase=True),
    Metric("lowering_seconds", "Lowering", Unit.SECONDS, phase=True),
    Metric("xla_seconds", "XLA", Unit.SECONDS, phase=True),
    Metric("graph_nodes", "Graph nodes", Unit.COUNT),
    Metric("guards", "Guards", Unit.COUNT),
    Metric("kernels", "Kernels", Unit.COUNT),
)

METRICS = {metric.name: metric for metric in _ROWS}
TIME_FIELDS = tuple(metric.name for metric in _ROWS if metric.unit is Unit.SECONDS)
COUNT_FIELDS = tuple(metric.name for metric in _ROWS if metric.unit is not Unit.SECONDS)
PHASES = tuple(metric.name for metric in _ROWS if metric.phase)
