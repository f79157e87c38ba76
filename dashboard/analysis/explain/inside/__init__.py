"""What changed inside the compile of the items that an event names."""

from collections.abc import Callable

from dashboard.analysis.explain.inside.bypasses import explain_bypasses
from dashboard.analysis.explain.inside.includes import explain_traces
from dashboard.analysis.explain.inside.key_parts import explain_key
from dashboard.analysis.explain.inside.phases import explain_phases
from dashboard.analysis.explain.inside.suspects import Insight, Suspects

# Each returns None unless the history has its kind of evidence. They speak in this order.
EXPLAINERS: tuple[Callable[[Suspects], Insight | None], ...] = (
    explain_bypasses,
    explain_key,
    explain_phases,
    explain_traces,
)


def look_inside(suspects: Suspects) -> Insight:
    """All that the explainers found, with the advice of the first that has any."""
    found = [insight for explain in EXPLAINERS if (insight := explain(suspects))]
    return Insight(
        text=" ".join(insight.text for insight in found if insight.text),
        advice=next((insight.advice for insight in found if insight.advice), ""),
        evidence={key: value for insight in found for key, value in insight.evidence.items()},
    )
