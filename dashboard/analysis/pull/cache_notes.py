"""Why a run's items missed or bypassed the cache, where that cost too little, or was too expected, to be a finding."""

import numpy as np

from dashboard.analysis.explain.inside.bypasses import explain_bypasses
from dashboard.analysis.explain.inside.key_parts import explain_key
from dashboard.analysis.explain.inside.suspects import Suspects
from dashboard.analysis.model.events import Event
from dashboard.analysis.model.history import History

_EXPLAINERS = {"bypasses": explain_bypasses, "key_parts": explain_key}  # by the evidence that each leaves


def cache_notes(history: History, head: int, events: list[Event]) -> list[str]:
    if not history.details:
        return []
    told = {key for event in events if not event.inherited for key in event.evidence.get("inside", ())}
    used_to_hit = np.flatnonzero(history.number("cache_hits")[head - 1] > 0)
    suspects = Suspects(history, head - 1, head, used_to_hit, by_cache=True)
    found = [explain(suspects) for evidence, explain in _EXPLAINERS.items() if evidence not in told]
    return [insight.text for insight in found if insight]
