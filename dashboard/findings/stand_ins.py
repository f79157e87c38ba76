"""For a job with no history of its own: the job to compare it with."""

from difflib import SequenceMatcher
from functools import cached_property

from ingest.arrange.grouping import stem
from ingest.models import Job, Run, Stream


class StandIns:
    def __init__(self, stream: Stream) -> None:
        self._stream = stream

    @cached_property
    def has_own_history(self) -> bool:
        """Or one that an admin chose for it."""
        return bool(self._stream.counterpart) or self._stream.job_names.filter(last_seen__isnull=False).exists()

    @cached_property
    def _candidates(self) -> list[Stream]:
        established = self._stream.repository.streams.filter(
            job_names__last_seen__isnull=False, name__startswith=stem(self._stream.name)
        )
        return [other for other in established.distinct() if could_stand_in(other, self._stream)]

    def of(self, head: Run) -> Stream | None:
        """The admin's choice; else its namesake in another workflow, or the job whose matrix values the run changed."""
        if self.has_own_history or not self._candidates:
            return self._stream.counterpart
        jobs = Job.objects.filter(run__repository=head.repository_id, run__key=head.key, run__workflow=head.workflow)
        beside = set(jobs.values_list("job_name__stream", flat=True))
        fitting = [other for other in self._candidates if other.pk not in beside]
        likeness = [SequenceMatcher(None, other.name, self._stream.name).ratio() for other in fitting]
        best = [other for other, ratio in zip(fitting, likeness, strict=True) if ratio == max(likeness)]
        return best[0] if len(best) == 1 else None


def could_stand_in(other: Stream, stream: Stream) -> bool:
    if other.pk == stream.counterpart_id or other.name == stream.name:
        return True
    return other.workflow == stream.workflow and stem(other.name) == stem(stream.name)
