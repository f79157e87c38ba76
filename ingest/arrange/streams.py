"""Keeps the stored streams in step with what `ingest.arrange.renames` makes of a repository's job names."""

from collections.abc import Iterator
from typing import NamedTuple

from django.db.models import Exists, OuterRef

from ingest.arrange.changes import mark_names_changed
from ingest.arrange.grouping import Group, Name
from ingest.arrange.renames import form_streams
from ingest.arrange.sightings import StoredPast
from ingest.models import Change, Job, JobName, Repository, Stream
from ingest.signals import streams_merged


class _Place(NamedTuple):
    stream: int
    shard: int | None


def regroup(repository: Repository) -> None:
    """Call it with the repository locked. It does nothing unless a name asks for it."""
    if not repository.job_names.filter(grouped=False).update(grouped=True):
        return
    places = repository.job_names.values_list("pk", "stream", "shard")
    before = {pk: _Place(stream, shard) for pk, stream, shard in places}
    after: dict[int, _Place] = {}
    heirs: dict[int, Stream] = {}
    unclaimed = repository.streams.in_bulk()
    # The oldest name keeps its stream, and with it the stream's address, findings and pins.
    for chain in sorted(form_streams(_used_names(repository), StoredPast(repository)), key=lambda c: min(_name_ids(c))):
        previous = sorted({before[pk].stream for pk in _name_ids(chain)})
        stream = next((unclaimed.pop(pk) for pk in previous if pk in unclaimed), None) or Stream(repository=repository)
        heirs |= dict.fromkeys(previous, stream)
        _describe(stream, chain[-1])
        after |= {pk: _Place(stream.pk, group.shards.get(pk)) for group in chain for pk in group.name_ids}
    _move(before, after)
    for stream in unclaimed.values():
        if stream.pk in heirs:
            _merge(stream, heirs[stream.pk])
    repository.streams.filter(pk__in=unclaimed).delete()


def _used_names(repository: Repository) -> list[Name]:
    used = repository.job_names.filter(Exists(Job.objects.filter(job_name=OuterRef("pk"))))
    return [Name(*row) for row in used.values_list("pk", "workflow", "name", "first_seen", "last_seen", "signature")]


def _name_ids(chain: list[Group]) -> Iterator[int]:
    return (pk for group in chain for pk in group.name_ids)


def _describe(stream: Stream, latest: Group) -> None:
    description = (latest.workflow, latest.label, bool(latest.shards))
    if description != (stream.workflow, stream.name, stream.sharded) or not stream.pk:
        stream.workflow, stream.name, stream.sharded = description
        stream.save()


def _move(before: dict[int, _Place], after: dict[int, _Place]) -> None:
    """A stream that gains a name is judged again from that name's runs on. One that loses a name is judged whole."""
    moved = [pk for pk, place in after.items() if place != before[pk]]
    for pk in moved:
        JobName.objects.filter(pk=pk).update(stream=after[pk].stream, shard=after[pk].shard)
    mark_names_changed(moved)
    losers = {before[pk].stream for pk in moved if before[pk].stream != after[pk].stream}
    left_behind = {place.stream: pk for pk, place in after.items() if place.stream in losers}
    Change.objects.bulk_create(Change(job_name_id=pk) for pk in left_behind.values())


def _merge(old: Stream, new: Stream) -> None:
    Stream.objects.filter(counterpart=old).exclude(pk=new.pk).update(counterpart=new)
    if old.frozen_before and (not new.frozen_before or new.frozen_before < old.frozen_before):
        new.frozen_before = old.frozen_before
        new.save(update_fields=["frozen_before"])
    streams_merged.send(Stream, old=old, new=new)
