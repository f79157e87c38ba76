"""Steps that run side by side: a job ends no sooner than the step beside the one that was made faster."""

from dataclasses import replace

import numpy as np

from dashboard.models import Basis
from dashboard.savings.edits import working_steps
from dashboard.savings.leads import Lead
from dashboard.savings.recent import RecentRuns
from dashboard.wording.text import quote
from ingest.workflows.files import WorkflowStep


def allow_for_overlap(job: RecentRuns, lead: Lead) -> Lead:
    """A figure that was measured, or is a finding's, stands. The steps are taken to start together."""
    if lead.basis == Basis.MEASURED or (lead.finding and lead.finding.seconds_lost) or not job.workflow:
        return lead
    own = job.workflow.job_named(job.runs[-1].jobs[0].name)
    working = working_steps(own, builds=job.measures("unit") and "shards" not in lead.facts) if own else []
    if not own or not any(step.beside for step in working) or not job.measures("step"):
        return lead
    history = job.history_of("step", job.detailed)
    seconds: dict[WorkflowStep | None, float] = {}
    for name, mean in zip(history.names, np.nan_to_num(history.cost()).mean(axis=0).tolist(), strict=True):
        named = own.step_named(name)
        seconds[named] = max(seconds.get(named, 0), mean)
    faster = max(working, key=lambda step: seconds.get(step, 0))
    other = max(faster.beside, key=lambda step: seconds.get(step, 0), default=None)
    if not other or faster not in seconds or other not in seconds:
        return lead
    room, words = (
        max(seconds[faster] - seconds[other], 0),
        f"by which its step outlasts {quote(other.title)}, beside it",
    )
    return replace(lead, sum=lead.sum.at_most(room, words))
