"""What changed inside the compile of the items that an event names."""

from dashboard.analysis.explain.inside.bypasses import explain_bypasses
from dashboard.analysis.explain.inside.inspection import Inspection
from dashboard.analysis.explain.inside.key_parts import explain_key
from dashboard.analysis.explain.inside.phases import explain_phases
from dashboard.analysis.explain.inside.traces import explain_traces
from dashboard.analysis.explain.inside.work import explain_includes, explain_sizes
from ingest.schema.results import Json

# Each returns nothing unless the history has its kind of evidence. An include graph knows better than a trace.
EXPLAINERS = (explain_bypasses, explain_key, explain_sizes, explain_phases, explain_traces, explain_includes)


def look_inside(inspection: Inspection) -> Json:
    """To join an event's evidence."""
    found = {key: value for explain in EXPLAINERS for key, value in explain(inspection).items()}
    return {"inside": found} if found else {}
