"""The time of one of Dynamo's records, split into phases that add up to it."""

from __future__ import annotations

from typing import Any

# Each of a forward compile's times holds the next. AOTAutograd's is that of the whole backend.
NESTED_PHASES = {
    "aot_autograd_seconds": "aot_autograd_cumulative_compile_time_us",
    "inductor_seconds": "inductor_cumulative_compile_time_us",
    "codegen_seconds": "inductor_code_gen_cumulative_compile_time_us",
}
PHASES = ("dynamo_seconds", *NESTED_PHASES, "backward_seconds")


def times_of(record: Any) -> dict[str, float]:
    return {"compile_seconds": _seconds(record, "duration_us"), **_phases(record)}


def _seconds(record: Any, field: str) -> float:
    return int(getattr(record, field, 0) or 0) / 1e6


def _phases(record: Any) -> dict[str, float]:
    if not hasattr(record, NESTED_PHASES["aot_autograd_seconds"]):
        return {}
    phases, left = dict.fromkeys(PHASES, 0.0), _seconds(record, "duration_us")
    if getattr(record, "is_runtime", False):  # kernels are tuned at their first call
        return phases | {"codegen_seconds": left}
    if getattr(record, "is_forward", True) is False:
        return phases | {"backward_seconds": left}
    outer = "dynamo_seconds"
    for phase, field in NESTED_PHASES.items():
        inner = min(left, _seconds(record, field))
        phases[outer], outer, left = left - inner, phase, inner
    return phases | {outer: left}
