"""The table of metrics, as fields of the API."""

from typing import Any

from ninja import Schema
from pydantic import create_model

from ingest.schema.metrics import METRICS, Unit

_FIELDS: dict[str, Any] = {
    name: (float | None if metric.unit is Unit.SECONDS else int | None, None) for name, metric in METRICS.items()
}
Figures: Any = create_model("Figures", __base__=Schema, **_FIELDS)
