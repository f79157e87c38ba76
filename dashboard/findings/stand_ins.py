"""For a job with no history of its own: the job to compare it with."""

from difflib import SequenceMatcher

from ingest.arrange.grouping import stem
from ingest.models import Run, Stream


def has_own_history(stream: Stream) -> bool:
    """Or one that an admin chose for it."""
    return bool(stream.counterpart) or stream.job_names.filter(last_seen__isnull=False).exists()


def stand_in_for(stream: Stream, head: Run) -> Stream | None:
    """The admin's choice; else its namesake in another workflow, or the job whose matrix values the run changed."""
    if has_own_history(stream):
        return stream.counterpart
    established = stream.repository.streams.filter(
        job_names__last_seen__isnull=False, name__startswith=stem(stream.name)
    )
    beside = head.repository.runs.filter(key=head.key, workflow=head.workflow).values("jobs__job_name__stream")
    beside_ids = {row["jobs__job_name__stream"] for row in beside}
    fitting = [
        other for other in established.distinct() if other.pk not in beside_ids and could_stand_in(other, stream)
    ]
    likeness = [SequenceMatcher(None, other.name, stream.name).ratio() for other in fitting]
    best = [other for other, ratio in zip(fitting, likeness, strict=True) if ratio == max(likeness)]
    return best[0] if len(best) == 1 else None


def could_stand_in(other: Stream, stream: Stream) -> bool:
    if other.pk == stream.counterpart_id or other.name == stream.name:
        return True
    return other.workflow == stream.workflow and stem(other.name) == stem(stream.name)
