"""The table of metrics, as fields of the API."""

from typing import Any

from ninja import Field, Schema
from pydantic import create_model

from ingest.schema.metrics import METRICS, Unit

# Where a metric's title does not say enough.
_MEANINGS = {
    "start": "For a unit, seconds into the build.",
    "critical_path_seconds": "Of a Bazel build.",
    "header_seconds": "The part of the frontend that went on headers.",
    "template_seconds": "The part of the frontend that went on templates outside any header.",
    "included_bytes": "The size of a unit's source and of all that it includes.",
    "units": "How many units compiled this header or template.",
    "cache_bypasses": "Graphs that were compiled and could not be cached.",
    "dynamo_seconds": "Tracing Python and building guards.",
    "aot_autograd_seconds": "AOTAutograd, the passes before Inductor, and loading a hit. Or all of another backend.",
    "inductor_seconds": "Lowering, scheduling and fusing.",
    "codegen_seconds": "Writing, compiling and tuning kernels.",
    "backward_seconds": "Backward graphs that are compiled at their first call.",
    "tracing_seconds": "JAX making a jaxpr.",
    "lowering_seconds": "JAX making MLIR.",
    "xla_seconds": "XLA's compiler, or loading a hit.",
    "graph_nodes": "Nodes in the graphs that Dynamo traced, or equations in those that JAX lowered.",
    "guards": "Conditions that Dynamo checks before it uses those graphs.",
    "kernels": "Kernels that Inductor generated, for the backward pass too.",
}
_FIELDS: dict[str, Any] = {
    name: (
        float | None if metric.unit is Unit.SECONDS else int | None,
        Field(None, description=_MEANINGS.get(name, f"{metric.title}.")),
    )
    for name, metric in METRICS.items()
}
Figures: Any = create_model("Figures", __base__=Schema, **_FIELDS)
