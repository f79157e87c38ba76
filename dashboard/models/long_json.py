from typing import Any

import orjson
from django.db import models
from django.db.models.expressions import Col


class LongJSONField(models.JSONField):
    """For a list that may name thousands of items, which orjson reads far faster. It is stored like any other."""

    def from_db_value(self, value: Any, expression: Any, connection: Any) -> Any:
        if isinstance(expression, Col) and isinstance(value, str):
            return orjson.loads(value)
        return super().from_db_value(value, expression, connection)

    def deconstruct(self) -> Any:
        name, _, arguments, options = super().deconstruct()
        return name, "django.db.models.JSONField", arguments, options
