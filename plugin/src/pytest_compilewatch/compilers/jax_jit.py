"""JAX, through its public `jax.monitoring` events. They tell no sizes, so graphs are counted as they are lowered."""

from __future__ import annotations

import sys
import threading
import time
from collections import Counter
from contextlib import suppress
from functools import wraps
from pathlib import Path
from typing import Any

from pytest_compilewatch.figures import Figures
from pytest_compilewatch.machine import version
from pytest_compilewatch.meter import Meter, cpu_seconds
from pytest_compilewatch.post_import import PostImportHook

PHASES = {
    "/jax/core/compile/jaxpr_trace_duration": "tracing_seconds",
    "/jax/core/compile/jaxpr_to_mlir_module_duration": "lowering_seconds",
    "/jax/core/compile/backend_compile_duration": "xla_seconds",  # on a hit, the time to read the entry
}
REQUEST, HIT, WRITTEN = (
    f"/jax/compilation_cache/{name}" for name in ("compile_requests_use_cache", "cache_hits", "cache_misses")
)
NO_FOLDER = "JAX's persistent cache has no folder"
SWITCHED_OFF = "JAX's persistent cache is switched off"
NOT_KEPT = "JAX keeps no compile that is quicker than its minimum time, or has host callbacks"

Span = tuple[str, int, float, float]  # phase, thread, end, seconds


class JaxJit:
    def __init__(self, _root: Path) -> None:
        self.warning: str | None = None
        self._hook = PostImportHook("jax.monitoring", self._attach)
        self._monitoring: Any = None
        self._spans: list[Span] = []  # any thread may add to these
        self._events: list[str] = []
        self._meter = Meter(lambda: {"cpu_seconds": cpu_seconds()})
        self._graphs = _GraphSizes()

    def start(self) -> None:
        self._hook.install()
        self._graphs.start()

    def stop(self) -> None:
        self._hook.remove()
        self._graphs.stop()
        with suppress(Exception):  # older versions cannot take a listener back
            self._monitoring.unregister_event_duration_listener(self._note_duration)
            self._monitoring.unregister_event_listener(self._note_event)
            self._monitoring.unregister_scalar_listener(self._note_start)

    def take(self) -> Figures | None:
        if self._monitoring is None:
            return None
        spans, self._spans, events, self._events = self._spans, [], self._events, []
        if not spans:
            return Figures({"compile_seconds": 0, "cache_hits": 0, "cache_misses": 0})
        phases, counts = _own_seconds(spans), Counter(events)
        # JAX calls it a miss only when it writes an entry. The other compiles will never hit.
        bypasses = max(0, sum(span[0] == "xla_seconds" for span in spans) - counts[HIT] - counts[WRITTEN])
        lookups = {"cache_hits": counts[HIT], "cache_misses": counts[WRITTEN], "cache_bypasses": bypasses}
        reasons = [_why_not_cached(counts[REQUEST])] if bypasses else []
        work = self._graphs.take() | self._meter.take()
        return Figures({"compile_seconds": sum(phases.values()), **lookups, **phases, **work}, bypass_reasons=reasons)

    def environment(self) -> dict[str, str]:
        names = ("jax", "jaxlib") if self._monitoring else ()
        return {name: found for name in names if (found := version(name))}

    def _attach(self, monitoring: Any) -> None:
        try:
            monitoring.register_event_duration_secs_listener(self._note_duration)
            monitoring.register_event_listener(self._note_event)
            self._monitoring = monitoring
        except Exception:
            self.warning = f"JAX {version('jax')} takes no listeners, so its compiles cannot be measured"
            return
        with suppress(Exception):  # older versions do not tell when a phase starts
            monitoring.register_scalar_listener(self._note_start)

    def _note_start(self, event: str, _value: float, **_labels: object) -> None:
        if event in PHASES:
            self._meter.begin()

    def _note_duration(self, event: str, seconds: float, **_labels: object) -> None:
        if event in PHASES:
            self._spans.append((PHASES[event], threading.get_ident(), _now(), seconds))
            self._meter.end()

    def _note_event(self, event: str, **_labels: object) -> None:
        self._events.append(event)


class _GraphSizes:
    """A function is lowered before the cache is asked, so a hit is counted too."""

    def __init__(self) -> None:
        self._hook = PostImportHook("jax._src.interpreters.mlir", self._watch)
        self._original: tuple[Any, Any] | None = None
        self._sizes: list[int] = []

    def start(self) -> None:
        self._hook.install()

    def stop(self) -> None:
        self._hook.remove()
        if self._original:
            mlir, lower = self._original
            mlir.lower_jaxpr_to_module = lower

    def take(self) -> dict[str, float]:
        sizes, self._sizes = self._sizes, []
        return {"graph_nodes": sum(sizes)} if sizes else {}

    def _watch(self, mlir: Any) -> None:
        if not (lower := getattr(mlir, "lower_jaxpr_to_module", None)):
            return

        @wraps(lower)
        def count_and_lower(*args: Any, **kwargs: Any) -> Any:
            with suppress(Exception):
                self._sizes.append(_equations(args[1].jaxpr, {}))
            return lower(*args, **kwargs)

        mlir.lower_jaxpr_to_module, self._original = count_and_lower, (mlir, lower)


def _equations(jaxpr: Any, known: dict[int, int]) -> int:
    """A function counts at each call, since XLA inlines it. A loop's body counts once."""
    if id(jaxpr) not in known:
        inner = sys.modules["jax._src.core"].subjaxprs(jaxpr)
        known[id(jaxpr)] = len(jaxpr.eqns) + sum(_equations(each, known) for each in inner)
    return known[id(jaxpr)]


_now = time.perf_counter  # bound now, as tests freeze and patch the clock


def _own_seconds(spans: list[Span]) -> dict[str, float]:
    """Tracing may compile, and lowering may trace. A span ends after those inside it, and gives up their time."""
    phases = dict.fromkeys(PHASES.values(), 0.0)
    outermost: dict[int, list[tuple[float, float]]] = {}
    for phase, thread, end, seconds in spans:
        earlier, inside = outermost.setdefault(thread, []), 0.0
        while earlier and earlier[-1][0] > end - seconds:
            inside += earlier.pop()[1]
        earlier.append((end, max(seconds, inside)))
        phases[phase] += max(0.0, seconds - inside)
    return phases


def _why_not_cached(requests: int) -> str:
    with suppress(Exception):
        if not sys.modules["jax"].config.jax_compilation_cache_dir:
            return NO_FOLDER
    return NOT_KEPT if requests else SWITCHED_OFF
