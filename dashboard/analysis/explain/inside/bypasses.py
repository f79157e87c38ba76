"""Why graphs that a cache used to take now go past it."""

from collections import defaultdict

import numpy as np

from dashboard.analysis.explain.inside.inspection import Inspection
from dashboard.analysis.model.items import subject_of
from dashboard.analysis.stats.amounts import MOST_KEPT
from dashboard.analysis.stats.robust import Mask
from ingest.schema.results import Json


def bypass_more(inspection: Inspection) -> Mask:
    """For each of their columns."""
    counts = inspection.history.number("cache_bypasses")
    more: Mask = counts[inspection.first, inspection.columns] > np.nan_to_num(
        counts[inspection.previous, inspection.columns]
    )
    return more


def explain_bypasses(inspection: Inspection) -> Json:
    history = inspection.history
    items: dict[str, list[int]] = defaultdict(list)
    for column in inspection.columns[bypass_more(inspection)].tolist():
        was, reasons = (
            history.details.get((point, column), {}).get("bypass_reasons", [])
            for point in (inspection.previous, inspection.first)
        )
        # More graphs past a cache that never took any are only more work.
        for reason in reasons if inspection.by_cache else [reason for reason in reasons if reason not in was]:
            items[reason].append(column)
    if not items:
        return {}
    reasons = sorted(items, key=lambda reason: -len(items[reason]))
    columns = sorted({column for each in items.values() for column in each})
    graphs = int(history.number("cache_bypasses")[inspection.first, columns].sum())
    rows = [{"reason": reason, "count": len(items[reason])} for reason in reasons[:MOST_KEPT]]
    return {"bypasses": rows, "bypassed_graphs": graphs, "bypassing": subject_of(history, columns)}
